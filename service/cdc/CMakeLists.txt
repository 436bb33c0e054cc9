find_package(simdjson REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(CDC_LIBRARIES REQUIRED IMPORTED_TARGET icu-uc libxxhash)
viewkeeper_library(cdc
  DEPS maintain
  USES fetch metrics simdjson::simdjson absl::flat_hash_map absl::strings OpenSSL::Crypto PkgConfig::CDC_LIBRARIES)
