function(viewkeeper_share_headers target)
  if(VIEWKEEPER_SANITIZE)
    target_precompile_headers(${target} REUSE_FROM common_headers)
  endif()
endfunction()

# The current folder, with its subfolders, as one library. DEPS are visible to its users; USES are not.
function(viewkeeper_library name)
  cmake_parse_arguments(ARG "" "" "DEPS;USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.h)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC CMakeLists.txt ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC ${ARG_DEPS} PRIVATE ${ARG_USES})
  viewkeeper_share_headers(${name})
endfunction()

# The current folder as one GoogleTest program, NAME_test.
function(viewkeeper_test name)
  cmake_parse_arguments(ARG "" "" "DEPS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  # Optimising test bodies doubles their compile time and gains nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE VIEWKEEPER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_test PRIVATE ${ARG_DEPS} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()
