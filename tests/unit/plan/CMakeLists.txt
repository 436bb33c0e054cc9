viewkeeper_test(plan DEPS plan sql)
