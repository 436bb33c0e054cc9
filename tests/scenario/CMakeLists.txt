viewkeeper_test(scenario DEPS harness)
