viewkeeper_library(table DEPS plan store absl::flat_hash_set USES PkgConfig::VIEWKEEPER_XXHASH)
