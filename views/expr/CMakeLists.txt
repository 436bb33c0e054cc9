viewkeeper_library(expr DEPS value USES absl::strings)
