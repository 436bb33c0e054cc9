viewkeeper_test(attempt DEPS http pgwire metrics harness absl::strings)
target_sources(attempt_test PRIVATE ../pgwire/client.cc ../session/shop.cc)
