pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
viewkeeper_test(store DEPS store PkgConfig::SQLITE PkgConfig::VIEWKEEPER_STORES)
