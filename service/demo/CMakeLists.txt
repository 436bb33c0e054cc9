foreach(name tables views)
  set(path ${PROJECT_SOURCE_DIR}/schemas/logistics/${name}.sql)
  file(READ ${path} ${name}_sql)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
configure_file(schema_files.cc.in schema_files.cc @ONLY)

viewkeeper_library(demo DEPS kafka USES absl::strings absl::time Threads::Threads)
target_sources(demo PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/schema_files.cc)
