viewkeeper_library(transactions DEPS engine USES absl::strings Threads::Threads)
