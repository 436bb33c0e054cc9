viewkeeper_library(harness DEPS engine cdc absl::strings)
if(NOT VIEWKEEPER_SANITIZE)
  target_compile_options(harness PRIVATE -O1)
endif()
