viewkeeper_test(formats DEPS harness)
