pkg_check_modules(FAULT_LIBRARIES REQUIRED IMPORTED_TARGET rocksdb sqlite3)
viewkeeper_test(fault DEPS harness backup PkgConfig::FAULT_LIBRARIES)
target_sources(fault_test PRIVATE ../simulation/connector.cc ../simulation/source.cc ../simulation/views.cc)
# The checks do much of the work.
set_source_files_properties(verify.cc disk.cc child.cc ../simulation/views.cc PROPERTIES COMPILE_OPTIONS -O1)
