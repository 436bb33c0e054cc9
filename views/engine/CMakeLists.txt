viewkeeper_library(engine DEPS plan sql store maintain USES PkgConfig::VIEWKEEPER_XXHASH)
