find_package(ICU REQUIRED COMPONENTS uc)
find_library(PG_QUERY_LIBRARY pg_query REQUIRED)
viewkeeper_library(sql DEPS catalog USES ${PG_QUERY_LIBRARY} absl::strings absl::flat_hash_map ICU::uc Threads::Threads)
