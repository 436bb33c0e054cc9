find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
viewkeeper_library(expr DEPS value USES absl::strings OpenSSL::Crypto PkgConfig::RE2)
