viewkeeper_test(cdc DEPS cdc)
