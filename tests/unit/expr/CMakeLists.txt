pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
viewkeeper_test(expr DEPS expr PkgConfig::LIBPQ)
