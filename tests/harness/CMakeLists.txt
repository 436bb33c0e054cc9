viewkeeper_library(harness DEPS engine cdc absl::strings)
target_compile_options(harness PRIVATE -O1)
