add_library(cost_scenarios STATIC scenarios/scenarios.cc)
target_link_libraries(cost_scenarios PUBLIC engine)
viewkeeper_test(cost DEPS cost_scenarios)

add_executable(cost_bench scenarios/bench.cc)
target_link_libraries(cost_bench PRIVATE cost_scenarios jemalloc)
