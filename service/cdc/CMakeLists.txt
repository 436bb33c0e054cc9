find_package(simdjson REQUIRED)
viewkeeper_library(cdc DEPS maintain USES simdjson::simdjson absl::flat_hash_map)
