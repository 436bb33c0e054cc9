viewkeeper_test(http DEPS http)
