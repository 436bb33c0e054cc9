viewkeeper_library(transactions DEPS engine metrics USES absl::strings Threads::Threads)
