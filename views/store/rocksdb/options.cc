#include "views/store/rocksdb/options.h"

#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <rocksdb/write_buffer_manager.h>

#include "views/store/rocksdb/paced_tables.h"

namespace viewkeeper {
namespace {

constexpr size_t kReaderCacheBytes = size_t{8} << 20;

rocksdb::Options CommonOptions(const std::shared_ptr<rocksdb::Cache>& cache) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = cache;
  table.block_size = 4 << 10;
  // A block holds some sixty rows of a view, which a read by key would otherwise step through.
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  table.block_restart_interval = 8;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // Indexes and filters grow with the data, so they come in small parts through the cache.
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.metadata_cache_options.unpartitioned_pinning = rocksdb::PinningTier::kFlushedAndSimilar;

  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kLZ4Compression;
  options.level_compaction_dynamic_level_bytes = true;
  // A torn tail ends the log at the last whole commit. This mode rules out recycling log files.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  options.skip_stats_update_on_db_open = true;
  options.max_file_opening_threads = 2;
  return options;
}

}  // namespace

rocksdb::Options ReaderOptions() {
  rocksdb::Options options = CommonOptions(rocksdb::NewLRUCache(kReaderCacheBytes, /*shard bits*/ 0));
  options.max_open_files = -1;  // Opens every table now, so that the writer may delete them afterwards.
  return options;
}

rocksdb::Options WriterOptions(const MemoryBudget& budget, rocksdb::Env& environment) {
  // Memtables are charged to the cache, which shrinks as they grow. The rest is for flushes and compactions.
  const std::shared_ptr<rocksdb::Cache> cache = rocksdb::NewLRUCache(budget.store_bytes() / 2, /*shard bits*/ 2);
  rocksdb::Options options = CommonOptions(cache);
  options.env = &environment;
  options.create_if_missing = true;
  options.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(/*no limit of its own*/ 0, cache);
  options.write_buffer_size = budget.store_bytes() / 6;
  // Before 7.9, parallel flushes of more memtables could misorder updates.
  options.max_write_buffer_number = 2;
  options.max_background_jobs = 2;
  // A failed flush or compaction must fail the next write: some versions resume wrongly.
  options.paranoid_checks = true;
  options.max_bgerror_resume_count = 0;

  // One writer, whose keys ascend: each insert starts from the one before it.
  options.allow_concurrent_memtable_write = false;
  options.memtable_insert_with_hint_prefix_extractor.reset(rocksdb::NewCappedPrefixTransform(1));
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;

  // New tables and the first level, of 256 MB, are soon rewritten, so compressing them would be wasted.
  options.compression_per_level = {rocksdb::kNoCompression, rocksdb::kNoCompression, rocksdb::kLZ4Compression};
  // Memtables are small, so merge many at a time. Slowing writes sleeps for seconds, and is a last resort.
  options.level0_file_num_compaction_trigger = 8;
  options.level0_slowdown_writes_trigger = kNewTablesMax;
  // Never stop them outright. Before 8.7 a due compaction can be overlooked until the next flush, which would not come.
  options.level0_stop_writes_trigger = 1 << 20;
  options.hard_pending_compaction_bytes_limit = 0;

  // Starts the disk on a table while it is being made, so that its sync, and a commit's beside it, is short.
  options.bytes_per_sync = 1 << 20;
  options.writable_file_max_buffer_size = kPacedWriteBytes;
  options.max_open_files = 512;  // With a limit, tables are opened on first use rather than at the start.
  options.avoid_unnecessary_blocking_io = true;
  options.delete_obsolete_files_period_micros = 60'000'000;
  options.max_manifest_file_size = 4 << 20;  // Opening reads all of it.
  options.info_log_level = rocksdb::InfoLogLevel::WARN_LEVEL;
  options.max_log_file_size = 1 << 20;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

rocksdb::Options LoadedTableOptions(const rocksdb::Options& writer) {
  rocksdb::BlockBasedTableOptions table = *writer.table_factory->GetOptions<rocksdb::BlockBasedTableOptions>();
  // Its size is bounded and every read asks its filter, so filter and index are each one block.
  table.index_type = rocksdb::BlockBasedTableOptions::kBinarySearch;
  table.partition_filters = false;
  // The false hits of all those filters add up.
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(16));

  rocksdb::Options options = writer;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression_per_level = {rocksdb::kNoCompression};
  options.writable_file_max_buffer_size = 1 << 20;
  return options;
}

}  // namespace viewkeeper
