viewkeeper_test(sql DEPS sql)
