#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace viewkeeper::fault {

enum class Op : uint8_t { kOpen, kRead, kWrite, kSync, kRename, kDelete };
inline constexpr std::array<std::string_view, 6> kOpNames = {"open", "read", "write", "sync", "rename", "delete"};

struct Mishap {
  enum class Kind : uint8_t {
    kFailOnce,     // A failed write is half done.
    kFailForGood,  // So does every operation after it.
    kFullDisk,     // No file can grow from then on.
    kKill,         // SIGKILL comes a moment later, wherever the process then is.
    kPowerCut,     // The files are left as CutPower() says, and the process is killed.
  };

  Kind kind = Kind::kFailOnce;
  std::optional<Op> op;  // What is counted. If absent, all but reads.
  int64_t at = 0;        // From 0.
  uint64_t seed = 0;
};

// Lies under both stores. Operations go to real files, but for syncs, and it remembers what a power cut could undo.
// What it finds on first meeting a file counts as synced.
class Disk {
 public:
  struct File;

  // Keeps other threads off the disk while it lives.
  struct Turn {
    std::unique_lock<std::mutex> lock;
    int error = 0;  // An errno, with which the operation must fail.
  };

  static Disk& Get();

  void Arm(const Mishap& mishap);
  void Heal();

  // Keeps a prefix of the unsynced changes of names. Of each file's unsynced writes it keeps none, a prefix that may
  // end within a write, or any of their sectors.
  [[noreturn]] void CutPower(uint64_t seed);

  // Each operation takes a turn, and if it succeeds says what it did before the turn ends.
  Turn Begin(Op op);
  Turn BeginWrite(const File& file, uint64_t end);
  // To be called before the real file is opened, renamed or deleted.
  File& Opening(const std::string& path, bool empties);
  void Linking(const std::string& from, const std::string& to);
  void Renaming(const std::string& from, const std::string& to);
  void Deleting(const std::string& path);
  static void Wrote(File& file, uint64_t offset, std::string_view bytes);
  static void Resized(File& file, uint64_t size);
  static void Synced(File& file);
  void SyncedFolder();

  struct File {
    struct Change {
      uint64_t offset = 0;
      std::string bytes;  // Empty if the file is cut or extended to `offset`.
    };

    std::string synced;
    std::vector<Change> unsynced;
    uint64_t size = 0;
  };

 private:
  using Names = std::map<std::string, File*>;

  File* Find(const std::string& path);
  Names& ChangeNames() { return names_.emplace_back(Names(names_.back())); }
  void Strike(Op op, Turn& turn);
  [[noreturn]] void LoseUnsynced(uint64_t seed);

  std::mutex mutex_;
  std::optional<Mishap> mishap_;
  bool is_broken_ = false;
  bool is_full_ = false;
  std::deque<File> files_;
  std::vector<Names> names_{1};  // As last synced, and after each change since.
};

// Each puts the Disk under every store of its kind that this process and its children open for writing.
void PutDiskUnderRocksDb();
void PutDiskUnderSqlite();

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, std::string_view bytes);

}  // namespace viewkeeper::fault
