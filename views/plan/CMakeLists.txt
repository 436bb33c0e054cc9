viewkeeper_library(plan DEPS catalog USES absl::strings)
