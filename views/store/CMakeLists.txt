# RocksDB's CMake package would ask for more -dev packages than linking needs.
pkg_check_modules(STORE_LIBRARIES REQUIRED IMPORTED_TARGET rocksdb sqlite3 libxxhash)
find_package(Boost 1.81 REQUIRED CONFIG)
viewkeeper_library(store DEPS value USES Boost::headers PkgConfig::STORE_LIBRARIES Threads::Threads)
