# RocksDB's CMake package would ask for more -dev packages than linking needs.
pkg_check_modules(STORE_LIBRARIES REQUIRED IMPORTED_TARGET rocksdb sqlite3 libxxhash)
viewkeeper_library(store DEPS value USES PkgConfig::STORE_LIBRARIES Threads::Threads)
