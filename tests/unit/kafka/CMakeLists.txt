viewkeeper_test(kafka DEPS kafka)
