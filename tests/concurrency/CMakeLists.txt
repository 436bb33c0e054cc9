pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
viewkeeper_test(concurrency DEPS harness http ingest pgwire PkgConfig::LIBPQ)
