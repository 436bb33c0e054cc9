pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
viewkeeper_library(table DEPS plan store absl::flat_hash_set USES PkgConfig::XXHASH)
