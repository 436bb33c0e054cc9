viewkeeper_library(exec DEPS table)
