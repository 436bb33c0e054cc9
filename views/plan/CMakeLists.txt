viewkeeper_library(plan DEPS catalog)
