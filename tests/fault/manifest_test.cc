// A fault that only RocksDB has, and that chance would seldom bring about.

#include <filesystem>

#include "tests/fault/fault_test.h"
#include "views/store/rocksdb/file_system.h"
#include "views/store/rocksdb/manifest_witness.h"

namespace viewkeeper::fault {
namespace {

TEST(Manifest, APowerCutLeavesNoHoleInItsLastRecord) {
  const std::string synced(100, 's');
  const std::string record(3000, 'r');
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const Site site(StoreKind::kRocksDb, 0, 1);
    const std::string path = site.data() + "/MANIFEST-000001";
    std::filesystem::create_directories(site.data());
    InChild([&] {
      const std::shared_ptr<rocksdb::FileSystem> files = WitnessManifests(site.data());
      std::unique_ptr<rocksdb::FSWritableFile> file;
      if (!files->NewWritableFile(path, {}, &file, nullptr).ok() || !file->Append(synced, {}, nullptr).ok() ||
          !file->Sync({}, nullptr).ok() || !file->Append(record, {}, nullptr).ok())
        Fail("the manifest cannot be written");
      Disk::Get().SyncedFolder();
      Disk::Get().CutPower(seed);
    });
    const std::string left = ReadFile(path);
    EXPECT_TRUE(left.starts_with(synced) && (synced + record).starts_with(left)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace viewkeeper::fault
