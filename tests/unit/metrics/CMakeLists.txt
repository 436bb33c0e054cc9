viewkeeper_test(metrics DEPS metrics)
