pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
viewkeeper_library(ingest DEPS engine cdc metrics USES PkgConfig::XXHASH Threads::Threads)
