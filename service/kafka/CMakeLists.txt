pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
viewkeeper_library(kafka DEPS ingest USES PkgConfig::RDKAFKA PkgConfig::RE2 absl::strings Threads::Threads)
