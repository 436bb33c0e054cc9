viewkeeper_library(engine DEPS plan sql store maintain)
