viewkeeper_library(sql DEPS catalog)
