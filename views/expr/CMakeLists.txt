viewkeeper_library(expr DEPS value)
