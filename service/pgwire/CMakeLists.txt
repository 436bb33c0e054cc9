find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(ICU REQUIRED IMPORTED_TARGET icu-uc)
viewkeeper_library(pgwire DEPS access metrics session USES OpenSSL::SSL PkgConfig::ICU absl::strings)
