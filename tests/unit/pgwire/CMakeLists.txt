pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
viewkeeper_test(pgwire DEPS pgwire expr absl::strings PkgConfig::LIBPQ)
target_sources(pgwire_test PRIVATE ../expr/samples.cc)
