viewkeeper_library(maintain DEPS exec)
