viewkeeper_test(feed DEPS feed harness)
