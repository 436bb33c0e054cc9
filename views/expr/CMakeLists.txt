find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(ICU_UC REQUIRED IMPORTED_TARGET icu-uc)
viewkeeper_library(expr DEPS value USES absl::strings OpenSSL::Crypto PkgConfig::ICU_UC PkgConfig::RE2)
