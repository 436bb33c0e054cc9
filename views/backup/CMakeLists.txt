pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET liblz4)
viewkeeper_library(backup DEPS engine USES PkgConfig::LZ4)
