pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
viewkeeper_library(ingest DEPS engine cdc metrics transactions absl::flat_hash_map USES PkgConfig::XXHASH Threads::Threads)
