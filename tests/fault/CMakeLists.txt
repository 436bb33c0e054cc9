pkg_check_modules(FAULT_LIBRARIES REQUIRED IMPORTED_TARGET rocksdb sqlite3)
viewkeeper_test(fault DEPS harness backup PkgConfig::FAULT_LIBRARIES)
target_sources(fault_test PRIVATE ../simulation/connector.cc ../simulation/source.cc ../simulation/views.cc)
# The checks do much of the work.
set_source_files_properties(verify.cc disk.cc child.cc ../simulation/views.cc PROPERTIES COMPILE_OPTIONS -O1)
add_test(NAME bugs_can_be_planted COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/plant_bugs.py --check)
