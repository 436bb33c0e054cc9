viewkeeper_library(store
  DEPS value
  USES Boost::headers PkgConfig::VIEWKEEPER_STORES PkgConfig::VIEWKEEPER_XXHASH Threads::Threads)
