find_package(GTest REQUIRED)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# Not built here: this gives the linter its flags. tests/deploy builds it against the installed package.
add_library(read_view OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/read_view/main.cc)
target_link_libraries(read_view PRIVATE engine)
