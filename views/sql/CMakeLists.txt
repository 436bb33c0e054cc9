viewkeeper_library(sql
  DEPS catalog
  USES ${VIEWKEEPER_PG_QUERY} absl::strings absl::flat_hash_map PkgConfig::VIEWKEEPER_ICU Threads::Threads)
