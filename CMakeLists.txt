cmake_minimum_required(VERSION 3.25)
project(viewkeeper VERSION 0.1.0 LANGUAGES CXX)

option(VIEWKEEPER_TESTS "Build the tests" ON)
set(VIEWKEEPER_SANITIZE "" CACHE STRING "address or thread: a build for tests/sanitize, with clang")

include(cmake/toolchain.cmake)
if(VIEWKEEPER_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()
include(cmake/targets.cmake)

add_subdirectory(views)
add_subdirectory(service)
if(VIEWKEEPER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
