// Data folders on disk: refusals, faults, and a writer in another process, which is this program run with --write.

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "tests/unit/store/support.h"

namespace viewkeeper {
namespace {

namespace fs = std::filesystem;

constexpr int kKeys = 300;
constexpr int kRoundsMax = 5000;

StoreKind KindNamed(std::string_view name) { return name == "rocksdb" ? StoreKind::kRocksDb : StoreKind::kSqlite; }

// The whole store after a round. Every other round takes several pieces.
Entries EntriesOf(int round) {
  Entries entries{{"#round", std::to_string(round)}};
  std::mt19937 random(round);
  for (int key = 0; key < kKeys; ++key) {
    if (random() % 5 == 0) continue;
    std::string value(round % 2 == 0 ? 1000 : 20, ' ');
    for (size_t i = 0; i < value.size(); i += 4) value[i] = static_cast<char>(random());
    entries.emplace_back(std::to_string(1000 + key), value);
  }
  return entries;
}

int RoundIn(StoreReader& reader) {
  std::string round = "0";
  reader.Get("#round", round).OrThrow();
  return std::stoi(round);
}

Status WriteRound(Store& store, int round) {
  for (int key = 0; key < kKeys; ++key) RETURN_IF_ERROR(store.Delete(std::to_string(1000 + key)));
  for (const auto& [key, value] : EntriesOf(round)) RETURN_IF_ERROR(store.Put(key, value));
  return store.Commit();
}

// Prints each round once it is committed.
int WriteRounds(StoreKind kind, const std::string& folder) {
  const auto store = OpenStore(kind, folder, kTinyBudget).OrThrow();
  for (int round = RoundIn(store->writer_view()) + 1; round < kRoundsMax; ++round) {
    WriteRound(*store, round).OrThrow();
    if (write(STDOUT_FILENO, &round, sizeof round) != sizeof round) break;
  }
  return 0;
}

class WriterProcess {
 public:
  WriterProcess(std::string kind, std::string folder) {
    int ends[2];
    EXPECT_EQ(pipe(ends), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addclose(&actions, ends[0]);
    std::string program = fs::read_symlink("/proc/self/exe");
    std::string flag = "--write";
    char* arguments[] = {program.data(), flag.data(), kind.data(), folder.data(), nullptr};
    EXPECT_EQ(posix_spawn(&id_, program.c_str(), &actions, nullptr, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    output_ = ends[0];
  }

  ~WriterProcess() {
    Kill();
    close(output_);
  }

  // Waits for a commit. False once the process has ended.
  bool NextRound(int& round) const { return read(output_, &round, sizeof round) == sizeof round; }

  void Kill() {
    if (id_ <= 0) return;
    kill(id_, SIGKILL);
    waitpid(std::exchange(id_, 0), nullptr, 0);
  }

 private:
  pid_t id_ = 0;
  int output_ = -1;
};

class DataFolder : public testing::TestWithParam<std::string> {
 protected:
  Result<std::unique_ptr<Store>> Open() const { return OpenStore(KindNamed(GetParam()), path(), kTinyBudget); }
  const std::string& path() const { return folder_.path(); }

  // Returns the round.
  static int ExpectWholeRound(StoreReader& reader, int at_least) {
    const int round = RoundIn(reader);
    EXPECT_GE(round, at_least);
    EXPECT_TRUE(ReadAll(reader) == EntriesOf(round)) << "round " << round;
    return round;
  }

  TemporaryFolder folder_;
};

TEST_P(DataFolder, AKilledWriterLeavesItsLastCommit) {
  WriteRound(*Open().OrThrow(), 1).OrThrow();
  std::mt19937 random(7);
  int acknowledged = 1;
  for (int kills = 0; kills < 18; ++kills) {
    WriterProcess writer(GetParam(), path());
    // The others are killed about when they are recovering from the kill before.
    if (kills % 3 == 0) {
      ASSERT_TRUE(writer.NextRound(acknowledged));
    }
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 60'000));
    writer.Kill();
    while (writer.NextRound(acknowledged)) continue;
    acknowledged = ExpectWholeRound(*OpenStoreForReading(path()).OrThrow(), acknowledged);
  }
  EXPECT_EQ(ExpectWholeRound(Open().OrThrow()->writer_view(), acknowledged), acknowledged);
}

TEST_P(DataFolder, IsReadableButLockedWhileAnotherProcessWrites) {
  const WriterProcess writer(GetParam(), path());
  int acknowledged = 0;
  ASSERT_TRUE(writer.NextRound(acknowledged));
  EXPECT_TRUE(FailsWith(Open(), "is locked by another process"));
  const auto early = OpenStoreForReading(path()).OrThrow();
  const int early_round = RoundIn(*early);
  for (int i = 0; i < 60; ++i) {
    ASSERT_TRUE(writer.NextRound(acknowledged));
    ExpectWholeRound(*OpenStoreForReading(path()).OrThrow(), acknowledged);
  }
  EXPECT_EQ(ExpectWholeRound(*early, 0), early_round);
}

TEST_P(DataFolder, AFailedWriteFailsAllLaterOnesAndLosesNoCommit) {
  auto store = Open().OrThrow();
  WriteRound(*store, 1).OrThrow();
  rlimit normal{};
  getrlimit(RLIMIT_FSIZE, &normal);
  const rlimit small{.rlim_cur = 30'000, .rlim_max = normal.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Status failed = WriteRound(*store, 2);
  setrlimit(RLIMIT_FSIZE, &normal);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(FailsWith(failed, "free space"));
  EXPECT_FALSE(store->Put("a", "b").ok());
  EXPECT_FALSE(store->Commit().ok());
  EXPECT_EQ(ExpectWholeRound(*store->Snapshot().OrThrow(), 1), 1);
  store.reset();
  EXPECT_EQ(ExpectWholeRound(Open().OrThrow()->writer_view(), 1), 1);
}

TEST_P(DataFolder, ADamagedValueIsReportedAndNotServed) {
  const std::string value = "a value that occurs only once";
  {
    const auto store = Open().OrThrow();
    store->Put("key", value).OrThrow();
    // Sets it apart from what is read on opening.
    for (char last = '0'; last < '9'; ++last) store->Put(std::string("other") + last, std::string(3000, 'x')).OrThrow();
    store->Commit().OrThrow();
  }
  Open().OrThrow();  // Moves the entry from the log to a table.
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path())) {
    if (entry.path().extension() != ".sst" && entry.path().extension() != ".db") continue;
    std::fstream file(entry.path(), std::ios::in | std::ios::out | std::ios::binary);
    const size_t found = std::string(std::istreambuf_iterator<char>(file), {}).find(value);
    ASSERT_NE(found, std::string::npos);
    file.seekp(static_cast<std::streamoff>(found)).put('A');
  }
  const auto reader = OpenStoreForReading(path()).OrThrow();
  std::string read;
  EXPECT_TRUE(FailsWith(reader->Get("key", read), "is damaged"));
  EXPECT_TRUE(FailsWith(reader->Scan({}, Direction::kForward)->Next(), "is damaged"));
}

TEST_P(DataFolder, IsCreatedWithItsParents) {
  const std::string nested = path() + "/dépôt 1/data/";
  WriteRound(*OpenStore(KindNamed(GetParam()), nested, kTinyBudget).OrThrow(), 1).OrThrow();
  ExpectWholeRound(*OpenStoreForReading(nested).OrThrow(), 1);
}

TEST_P(DataFolder, OfTheOtherKindIsRefused) {
  const std::string other = GetParam() == "rocksdb" ? "sqlite" : "rocksdb";
  OpenStore(KindNamed(other), path(), kTinyBudget).OrThrow();
  EXPECT_TRUE(FailsWith(Open(), "hint: pass --store " + other));
}

TEST_P(DataFolder, WithOnlyOtherFilesIsRefusedAndLeftAlone) {
  std::ofstream(path() + "/notes.txt") << "mine";
  EXPECT_TRUE(FailsWith(Open(), "holds no store but other files, such as notes.txt"));
  EXPECT_EQ(std::distance(fs::directory_iterator(path()), {}), 1);
  EXPECT_TRUE(FailsWith(OpenStoreForReading(path()), "holds no store"));
}

TEST_P(DataFolder, MayBeAFreshVolumeAndGainOtherFiles) {
  fs::create_directory(path() + "/lost+found");
  EXPECT_TRUE(Open().ok());
  std::ofstream(path() + "/dump.jsonl") << "{}";
  EXPECT_TRUE(Open().ok());
}

TEST_P(DataFolder, ThatIsAFileOrMissingIsRefused) {
  std::ofstream(path() + "/file") << "text";
  EXPECT_TRUE(FailsWith(OpenStore(KindNamed(GetParam()), path() + "/file", kTinyBudget), "cannot create the folder"));
  EXPECT_TRUE(FailsWith(OpenStoreForReading(path() + "/missing"), "cannot read the data folder"));
}

TEST_P(DataFolder, WithAStrangersFilesUnderTheStoresNameIsRefused) {
  if (GetParam() == "rocksdb") fs::create_directory(path() + "/rocksdb");
  std::ofstream(path() + (GetParam() == "rocksdb" ? "/rocksdb/CURRENT" : "/views.db")) << std::string(200, 'x');
  EXPECT_TRUE(FailsWith(Open(), GetParam() == "rocksdb" ? "holds no store" : "is not a store"));
}

INSTANTIATE_TEST_SUITE_P(Stores, DataFolder, testing::Values("rocksdb", "sqlite"),
                         [](const auto& info) { return info.param; });

TEST(SqliteLog, StartsOverThoughSnapshotsComeAndGo) {
  const TemporaryFolder folder;
  const auto store = OpenStore(StoreKind::kSqlite, folder.path(), kTinyBudget).OrThrow();
  for (int round = 0; round < 40; ++round) {
    store->Put("key", std::string(kTinyBudget.total_bytes / 4, static_cast<char>(round))).OrThrow();
    store->Commit().OrThrow();
    EXPECT_EQ(ReadAll(*store->Snapshot().OrThrow()).size(), 1);
  }
  EXPECT_LT(std::filesystem::file_size(folder.path() + "/views.db-wal"), 2 * kTinyBudget.total_bytes);
}

}  // namespace
}  // namespace viewkeeper

int main(int count, char** arguments) {
  if (count == 4 && std::string_view(arguments[1]) == "--write") {
    return viewkeeper::WriteRounds(viewkeeper::KindNamed(arguments[2]), arguments[3]);
  }
  testing::InitGoogleTest(&count, arguments);
  return RUN_ALL_TESTS();
}
