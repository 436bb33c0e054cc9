viewkeeper_test(ingest DEPS ingest)
