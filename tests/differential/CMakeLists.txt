pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
viewkeeper_test(differential DEPS engine absl::strings PkgConfig::LIBPQ)
