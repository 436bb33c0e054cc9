// The work that RocksDB's store leaves to other threads.

#include <atomic>
#include <thread>

#include "tests/unit/store/support.h"
#include "views/store/rocksdb/compaction_delay.h"
#include "views/store/rocksdb/compaction_gate.h"
#include "views/store/rocksdb/write_behind.h"

namespace viewkeeper {
namespace {

TEST(CompactionDelay, EndsByItself) {
  std::atomic<bool> is_on = false;
  CompactionDelay delay([&](bool on) { EXPECT_NE(is_on.exchange(on), on); });
  delay.Extend(std::chrono::hours(1));
  EXPECT_TRUE(is_on);
  delay.Extend(std::chrono::milliseconds(1));
  while (is_on) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  delay.Extend(std::chrono::hours(1));  // Destruction does not wait for it.
  EXPECT_TRUE(is_on);
}

TEST(CompactionGate, HoldsBackCompactionsButNotFlushes) {
  struct Recorder final : rocksdb::EnvWrapper {
    Recorder() : EnvWrapper(Default()) {}
    const char* Name() const override { return "Recorder"; }
    void Schedule(void (*)(void*), void* /*argument*/, Priority priority, void* /*tag*/, void (*)(void*)) override {
      scheduled.push_back(priority);
    }
    std::vector<Priority> scheduled;
  };
  using enum rocksdb::Env::Priority;
  auto recorder = std::make_unique<Recorder>();
  const auto& scheduled = recorder->scheduled;
  CompactionGate gate(std::move(recorder));
  gate.Close();
  for (const auto priority : {LOW, HIGH}) gate.Schedule(nullptr, nullptr, priority, nullptr, nullptr);
  EXPECT_EQ(scheduled, std::vector{HIGH});
  gate.Open();
  gate.Schedule(nullptr, nullptr, LOW, nullptr, nullptr);
  gate.Close();
  gate.Open();
  EXPECT_EQ(scheduled, (std::vector{HIGH, LOW, LOW}));
}

// Keeps what is appended, fails on "!", and marks a sync with a full stop.
class NotingFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  explicit NotingFile(std::string& notes) : FSWritableFileOwnerWrapper(nullptr), notes_(notes) {}

  using FSWritableFileOwnerWrapper::Append;
  rocksdb::IOStatus Append(const rocksdb::Slice& data, const rocksdb::IOOptions&, rocksdb::IODebugContext*) override {
    notes_.append(data.ToStringView());
    return data == "!" ? rocksdb::IOStatus::NoSpace() : rocksdb::IOStatus::OK();
  }
  rocksdb::IOStatus Sync(const rocksdb::IOOptions& options, rocksdb::IODebugContext* context) override {
    return Append(".", options, context);
  }
  rocksdb::IOStatus Flush(const rocksdb::IOOptions&, rocksdb::IODebugContext*) override { return {}; }
  rocksdb::IOStatus RangeSync(uint64_t, uint64_t, const rocksdb::IOOptions&, rocksdb::IODebugContext*) override {
    return {};
  }

 private:
  std::string& notes_;
};

TEST(WriteBehind, SyncsAfterItsAppendsAndNeverAfterAFault) {
  std::string notes;
  const WrittenFile file = WriteBehind(std::make_unique<NotingFile>(notes));
  for (std::string buffer = "a"; buffer < "d"; ++buffer[0]) EXPECT_TRUE(file->Append(buffer, {}, nullptr).ok());
  EXPECT_TRUE(file->Sync({}, nullptr).ok());
  EXPECT_EQ(notes, "abc.");
  EXPECT_TRUE(file->Append("!", {}, nullptr).ok());
  EXPECT_TRUE(file->Sync({}, nullptr).IsNoSpace());
  EXPECT_TRUE(file->Append("d", {}, nullptr).IsNoSpace());
  EXPECT_TRUE(file->Close({}, nullptr).IsNoSpace());
  EXPECT_EQ(notes, "abc.!");
}

}  // namespace
}  // namespace viewkeeper
