viewkeeper_library(value DEPS base USES absl::strings absl::time PkgConfig::VIEWKEEPER_GMP PkgConfig::VIEWKEEPER_ICU)
