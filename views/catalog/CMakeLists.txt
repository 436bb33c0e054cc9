viewkeeper_library(catalog DEPS expr)
