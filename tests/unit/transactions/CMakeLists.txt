viewkeeper_test(transactions DEPS ingest harness)
