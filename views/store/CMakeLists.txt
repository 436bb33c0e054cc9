viewkeeper_library(store DEPS value)
