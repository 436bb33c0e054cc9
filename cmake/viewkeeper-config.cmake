# find_package(viewkeeper) gives viewkeeper::engine, and a target for each other folder of views/.
include(${CMAKE_CURRENT_LIST_DIR}/engine_libraries.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)
