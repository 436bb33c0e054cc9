viewkeeper_library(base DEPS fmt::fmt absl::function_ref)
