viewkeeper_library(expr
  DEPS value
  USES absl::strings OpenSSL::Crypto PkgConfig::VIEWKEEPER_ICU PkgConfig::VIEWKEEPER_RE2)
