viewkeeper_test(value DEPS value)
