pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
viewkeeper_library(engine DEPS plan sql store maintain USES PkgConfig::XXHASH)
