viewkeeper_test(simulation DEPS harness)
# The model does most of the work.
target_compile_options(simulation_test PRIVATE -O1)
