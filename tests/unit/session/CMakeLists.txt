viewkeeper_test(session DEPS session metrics harness)
