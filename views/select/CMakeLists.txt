viewkeeper_library(select DEPS engine absl::flat_hash_map USES absl::strings)
