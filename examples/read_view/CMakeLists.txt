cmake_minimum_required(VERSION 3.25)
project(read_view LANGUAGES CXX)

find_package(viewkeeper 0.1 REQUIRED)
add_executable(read_view main.cc)
target_link_libraries(read_view PRIVATE viewkeeper::engine)
