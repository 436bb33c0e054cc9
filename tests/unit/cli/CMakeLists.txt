viewkeeper_test(cli DEPS cli)
