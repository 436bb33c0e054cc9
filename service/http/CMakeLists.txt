find_package(Boost 1.81 REQUIRED CONFIG)
pkg_check_modules(ICU REQUIRED IMPORTED_TARGET icu-uc)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
viewkeeper_library(http DEPS access engine metrics USES backup page Boost::headers PkgConfig::ICU PkgConfig::XXHASH absl::strings Threads::Threads)
