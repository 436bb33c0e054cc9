viewkeeper_library(shard DEPS cdc fetch http kafka USES absl::strings Threads::Threads)
