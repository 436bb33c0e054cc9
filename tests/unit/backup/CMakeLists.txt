pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET liblz4)
viewkeeper_test(backup DEPS backup PkgConfig::LZ4)
