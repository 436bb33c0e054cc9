viewkeeper_test(table DEPS table)
