// A file of a store that is not running has a bit flipped, is cut short, or is gone.

#include <algorithm>
#include <filesystem>

#include "tests/fault/fault_test.h"
#include "tests/fault/verify.h"

namespace viewkeeper::fault {
namespace {

namespace fs = std::filesystem;

constexpr size_t kStepsBefore = 14;

enum class Damage : uint8_t { kFlip, kCut, kRemoval };
constexpr std::array<std::string_view, 3> kDamageNames = {"flipped", "cut", "removed"};

// By their names without the numbers.
std::map<std::string, std::vector<fs::path>> FilesByKind(const std::string& folder) {
  std::map<std::string, std::vector<fs::path>> kinds;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    std::string kind = entry.path().filename();
    std::erase_if(kind, [](char c) { return c >= '0' && c <= '9'; });
    // RocksDB never reads its diary or its record of the options.
    if (entry.is_regular_file() && !kind.starts_with("LOG") && !kind.starts_with("OPTIONS"))
      kinds[kind].push_back(entry.path());
  }
  return kinds;
}

void Inflict(Damage damage, const fs::path& file, std::mt19937_64& random) {
  std::string bytes = ReadFile(file);
  fs::remove(file);
  if (damage == Damage::kRemoval) return;
  const size_t at = random() % bytes.size();
  if (damage == Damage::kFlip) bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
  if (damage == Damage::kCut) bytes.resize(random() % 4 == 0 ? 0 : at);
  WriteFile(file, bytes);
}

// Whether `use` is refused with a cause. Otherwise it has checked its answers.
bool IsRefused(absl::FunctionRef<void()> use) {
  const Status status = Catch([&] {
    if (const std::optional<Error> error = StorageErrorOf(use)) Throw(sqlstate::kWrongState, "{}", error->message);
  });
  if (!status.ok() && status.error().sqlstate != sqlstate::kWrongState) status.OrThrow();
  return !status.ok();
}

// A refusal must not leave the files so that the next attempt is fooled.
bool IsReported(const Site& site) {
  bool reported = false;
  for (int attempt = 0; attempt < 2; ++attempt) {
    reported |= IsRefused([&] {
      ViewReader reader = ViewReader::Open(OpenStoreForReading(site.data()).OrThrow()).OrThrow();
      VerifyViews(reader, site.history.steps[FindStep(site.history, reader.ReadStatus().OrThrow())].views);
    });
    reported |= IsRefused([&] {
      Node node(site);
      reported |= IsRefused([&] { node.Verify(); });
      node.RunTo(node.step() + 1);
      node.Verify();
    });
  }
  return reported;
}

}  // namespace

TEST_P(Faults, DamagedFiles) {
  for (int64_t files = 0; files < Cases(100, 1000);) {
    const uint64_t seed = NextSeed();
    Site site(GetParam(), seed, kStepsBefore + 2);
    InChild([&] {
      Node node(site);
      node.RunTo(kStepsBefore);
      if (seed % 4 != 1) KillThisProcess();
    });
    site.Save();
    for (const auto& [kind, paths] : FilesByKind(site.data())) {
      const bool holds_rows = kind == ".sst" || kind == ".log" || kind == "views.db" || kind == "views.db-wal";
      for (size_t i = 0; i < (holds_rows ? 12 : kDamageNames.size()); ++i) {
        site.GoBack();
        const auto damage = i < kDamageNames.size() ? static_cast<Damage>(i) : Damage::kFlip;
        const fs::path& file = paths[Below(paths.size())];
        if (damage != Damage::kRemoval && fs::is_empty(file)) continue;
        Inflict(damage, file, random_);
        const std::string name = fmt::format("{} {}", kind, kDamageNames[static_cast<size_t>(damage)]);
        Passes(fmt::format("seed {}, {}", seed, name),
               [&] { InChild([&] { Count(name + (IsReported(site) ? ": reported" : ": harmless")); }); });
        Count("file");
        ++files;
      }
    }
  }
  std::vector<std::string> names;
  for (const std::string_view kind :
       on_rocksdb() ? Lines{".sst", ".log", "MANIFEST-"} : Lines{"views.db", "views.db-wal"}) {
    for (const std::string_view damage : kDamageNames) names.push_back(fmt::format("{} {}: reported", kind, damage));
  }
  ExpectCounted(names);
}

}  // namespace viewkeeper::fault
