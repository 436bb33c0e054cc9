find_package(simdjson REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
viewkeeper_library(cdc DEPS maintain USES simdjson::simdjson absl::flat_hash_map PkgConfig::XXHASH)
