pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(SOURCE_LIBRARIES REQUIRED IMPORTED_TARGET icu-uc libxxhash  re2)
viewkeeper_library(source
  DEPS engine ingest kafka
  USES cdc metrics absl::flat_hash_map absl::strings PkgConfig::LIBPQ PkgConfig::SOURCE_LIBRARIES Threads::Threads)
