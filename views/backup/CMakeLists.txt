viewkeeper_library(backup DEPS engine USES PkgConfig::VIEWKEEPER_LZ4)
