pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)
add_executable(bench_ceiling peers/ceiling.cc)
target_link_libraries(bench_ceiling PRIVATE PkgConfig::RDKAFKA fmt::fmt Threads::Threads)
