viewkeeper_library(feed DEPS engine kafka USES absl::strings Threads::Threads)
