viewkeeper_library(session DEPS engine)
