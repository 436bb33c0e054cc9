// Faults that only SQLite has, and that chance would seldom bring about.

#include <sqlite3.h>

#include "tests/fault/fault_test.h"

namespace viewkeeper::fault {
namespace {

constexpr int kKeys = 2000;

std::string KeyOf(int number) { return fmt::format("key {:05}", number); }

std::unique_ptr<Store> OpenFilled(const Site& site) {
  std::unique_ptr<Store> store = OpenStore(site.kind, site.data(), site.budget).OrThrow();
  for (int number = 0; number < kKeys; ++number) store->Put(KeyOf(number), "value").OrThrow();
  store->Commit().OrThrow();
  return store;
}

void ReadEveryKey(StoreReader& reader) {
  std::string value;
  for (int number = 0; number < kKeys; ++number) {
    if (!reader.Get(KeyOf(number), value).OrThrow()) Fail("{} is said not to exist", KeyOf(number));
  }
}

TEST(Sqlite, AKeyThatIsDamagedInTheIndexIsNotTakenForAbsent) {
  const Site site(StoreKind::kSqlite, 0, 1);
  InChild([&] {
    OpenFilled(site);
    const std::string path = site.data() + "/views.db";
    std::string bytes = ReadFile(path);
    for (size_t at; (at = bytes.find(KeyOf(700))) != bytes.npos;) bytes[at + KeyOf(700).size() - 1] ^= 1;
    WriteFile(path, bytes);
    if (!StorageErrorOf([&] { ReadEveryKey(*OpenStoreForReading(site.data()).OrThrow()); })) Fail("it is not reported");
  });
}

TEST(Sqlite, AnotherProgramMayCopyTheLogIntoTheFileAfterACrash) {
  const Site site(StoreKind::kSqlite, 2, 6);
  InChild([&] { Node(site).RunTo(3); });
  KillBeforeCommit(site, 6);
  InChild([&] {
    const std::string log = site.data() + "/views.db-wal";
    if (ReadFile(log).empty()) Fail("the log is empty");
    sqlite3* database = nullptr;
    sqlite3_open_v2((site.data() + "/views.db").c_str(), &database, SQLITE_OPEN_READWRITE, "unix");
    sqlite3_exec(database, "SELECT * FROM all_orders", nullptr, nullptr, nullptr);
    sqlite3_close(database);
    if (!ReadFile(log).empty()) Fail("the log was not copied");
    Node(site).Verify();
  });
}

TEST(Sqlite, NothingIsCommittedAfterAFailedReadHasRolledBack) {
  const Site site(StoreKind::kSqlite, 0, 1);
  InChild([&] {
    const std::unique_ptr<Store> store = OpenFilled(site);
    store->Put("first half", "").OrThrow();
    Disk::Get().Arm({.op = Op::kRead});
    if (!StorageErrorOf([&] { ReadEveryKey(store->writer_view()); })) Fail("no read failed");
    if (store->Put("second half", "").ok()) Fail("a write was taken");
  });
}

TEST(Sqlite, ACommitThatIsFoundUnsyncedIsSyncedBeforeItIsServed) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    const Site site(StoreKind::kSqlite, 2, 1);
    const auto require_commit = [&](StoreReader& reader) {
      if (std::string value; !reader.Get("unsynced", value).OrThrow()) Fail("the commit is not there");
    };
    InChild([&] {
      std::unique_ptr<Store> store = OpenFilled(site);
      store->Put("unsynced", "").OrThrow();
      Disk::Get().Arm({.kind = Mishap::Kind::kFailForGood, .op = Op::kSync});
      if (store->Commit().ok()) Fail("the sync did not fail");
      store.reset();
      Disk::Get().Heal();
      store = OpenStore(site.kind, site.data(), site.budget).OrThrow();
      require_commit(*store->Snapshot().OrThrow());
      Disk::Get().CutPower(seed);
    });
    InChild([&] { require_commit(*OpenStoreForReading(site.data()).OrThrow()); });
  }
}

}  // namespace
}  // namespace viewkeeper::fault
