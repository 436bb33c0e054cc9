viewkeeper_library(table DEPS plan store absl::flat_hash_map)
