pkg_check_modules(GMP REQUIRED IMPORTED_TARGET gmpxx)
pkg_check_modules(ICU REQUIRED IMPORTED_TARGET icu-i18n icu-uc)
viewkeeper_library(value DEPS base USES absl::strings absl::time PkgConfig::GMP PkgConfig::ICU)
