viewkeeper_test(shard DEPS harness shard)
