viewkeeper_library(value DEPS base)
