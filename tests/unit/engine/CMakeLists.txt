viewkeeper_test(engine DEPS harness)
