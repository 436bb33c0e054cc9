#include "tests/fault/disk.h"

#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/fault/child.h"
#include "views/base/check.h"

namespace viewkeeper::fault {
namespace {

constexpr uint64_t kSectorBytes = 512;
constexpr int64_t kKillDelayNsMax = 400'000;

enum class Loss : uint8_t { kAll, kSuffix, kSectors };

std::string_view NameOf(Op op) { return kOpNames[static_cast<size_t>(op)]; }

void Apply(uint64_t offset, std::string_view bytes, std::string& content) {
  if (bytes.empty() || content.size() < offset + bytes.size()) content.resize(offset + bytes.size());
  content.replace(offset, bytes.size(), bytes);
}

void ApplySomeSectors(const Disk::File::Change& change, std::mt19937_64& random, std::string& content) {
  for (uint64_t done = 0, length = 0; done < change.bytes.size(); done += length) {
    length = kSectorBytes - (change.offset + done) % kSectorBytes;
    if (random() % 4 != 0) Apply(change.offset + done, std::string_view(change.bytes).substr(done, length), content);
  }
}

std::string WhatSurvives(const Disk::File& file, Loss loss, std::mt19937_64& random) {
  std::string content = file.synced;
  if (file.unsynced.empty()) return content;
  Count(loss == Loss::kAll ? "unsynced data dropped" : "unsynced data torn");
  if (loss == Loss::kAll) return content;
  const size_t whole = random() % (file.unsynced.size() + 1);
  for (size_t i = 0; i < file.unsynced.size(); ++i) {
    const Disk::File::Change& change = file.unsynced[i];
    if (loss == Loss::kSectors && !change.bytes.empty()) {
      ApplySomeSectors(change, random, content);
    } else if (i < whole) {
      Apply(change.offset, change.bytes, content);
    } else if (i == whole && !change.bytes.empty()) {
      Apply(change.offset, change.bytes.substr(0, 1 + random() % change.bytes.size()), content);
    }
  }
  return content;
}

void KillSoon(uint64_t seed) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec delay{.it_value = {.tv_nsec = 1 + static_cast<int64_t>(seed % kKillDelayNsMax)}};
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &delay, nullptr) == 0,
        "cannot set a timer");
}

}  // namespace

std::string ReadFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

void WriteFile(const std::string& path, std::string_view bytes) { std::ofstream(path, std::ios::binary) << bytes; }

Disk& Disk::Get() {
  static Disk disk;
  return disk;
}

void Disk::Arm(const Mishap& mishap) {
  const std::lock_guard lock(mutex_);
  mishap_ = mishap;
}

void Disk::Heal() {
  const std::lock_guard lock(mutex_);
  mishap_.reset();
  is_broken_ = is_full_ = false;
}

Disk::Turn Disk::Begin(Op op) {
  Turn turn{std::unique_lock(mutex_)};
  Count(NameOf(op));
  if (mishap_ && (mishap_->op ? op == *mishap_->op : op != Op::kRead) && mishap_->at-- == 0) Strike(op, turn);
  if (is_broken_) turn.error = EIO;
  return turn;
}

Disk::Turn Disk::BeginWrite(const File& file, uint64_t end) {
  Turn turn = Begin(Op::kWrite);
  if (is_full_ && end > file.size) turn.error = ENOSPC;
  return turn;
}

void Disk::Strike(Op op, Turn& turn) {
  Count(fmt::format("struck at a {}", NameOf(op)));
  is_broken_ = mishap_->kind == Mishap::Kind::kFailForGood;
  is_full_ = mishap_->kind == Mishap::Kind::kFullDisk;
  if (mishap_->kind == Mishap::Kind::kFailOnce) turn.error = EIO;
  if (mishap_->kind == Mishap::Kind::kKill) KillSoon(mishap_->seed);
  if (mishap_->kind == Mishap::Kind::kPowerCut) LoseUnsynced(mishap_->seed);
}

Disk::File* Disk::Find(const std::string& path) {
  if (const auto known = names_.back().find(path); known != names_.back().end()) return known->second;
  File* file = nullptr;
  if (std::filesystem::exists(path)) {
    file = &files_.emplace_back(File{.synced = ReadFile(path)});
    file->size = file->synced.size();
  }
  for (Names& names : names_) names[path] = file;
  return file;
}

Disk::File& Disk::Opening(const std::string& path, bool empties) {
  File* file = Find(path);
  if (file == nullptr) {
    if (path.ends_with(".sst")) Count("table file written");
    return *(ChangeNames()[path] = &files_.emplace_back());
  }
  if (empties) Resized(*file, 0);
  return *file;
}

void Disk::Linking(const std::string& from, const std::string& to) {
  File* file = Find(from);
  Find(to);
  ChangeNames()[to] = file;
}

void Disk::Renaming(const std::string& from, const std::string& to) {
  if (Find(from) == nullptr) return;
  Linking(from, to);
  names_.back()[from] = nullptr;
}

void Disk::Deleting(const std::string& path) {
  if (Find(path) == nullptr) return;
  if (path.ends_with(".sst")) Count("table file compacted away");
  ChangeNames()[path] = nullptr;
}

void Disk::Wrote(File& file, uint64_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  file.unsynced.push_back({offset, std::string(bytes)});
  file.size = std::max(file.size, offset + bytes.size());
}

void Disk::Resized(File& file, uint64_t size) {
  file.unsynced.push_back({size});
  file.size = size;
}

void Disk::Synced(File& file) {
  for (const File::Change& change : file.unsynced) Apply(change.offset, change.bytes, file.synced);
  file.unsynced.clear();
}

void Disk::SyncedFolder() { names_.erase(names_.begin(), names_.end() - 1); }

void Disk::CutPower(uint64_t seed) {
  const std::lock_guard lock(mutex_);
  LoseUnsynced(seed);
}

void Disk::LoseUnsynced(uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto loss = static_cast<Loss>(random() % 3);
  const size_t kept = loss == Loss::kAll ? 0 : random() % names_.size();
  if (kept + 1 < names_.size()) Count("unsynced name lost");
  for (const auto& [path, file] : names_[kept]) {
    std::filesystem::remove(path);
    if (file != nullptr) WriteFile(path, WhatSurvives(*file, loss, random));
  }
  KillThisProcess();
}

}  // namespace viewkeeper::fault
