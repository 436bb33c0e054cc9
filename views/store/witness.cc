#include "views/store/witness.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "views/base/big_endian.h"
#include "views/store/damage.h"

namespace viewkeeper {
namespace {

constexpr size_t kNumberBytes = 8;
using Bytes = std::array<char, sizeof(WitnessFile::Note) + kNumberBytes>;

Bytes Encode(const WitnessFile::Note& note) {
  Bytes bytes{};
  for (size_t i = 0; i < note.size(); ++i) WriteBigEndian<kNumberBytes>(note[i], &bytes[i * kNumberBytes]);
  WriteBigEndian<kNumberBytes>(XXH3_64bits(bytes.data(), sizeof note), &bytes[sizeof note]);
  return bytes;
}

[[noreturn]] void ThrowFault(const std::string& path) {
  Throw(MakeError(sqlstate::kIo, "cannot write {}: {}", path, std::generic_category().message(errno))
            .WithHint("check the disk's free space, health and permissions, then start again"));
}

}  // namespace

WitnessFile::Note WitnessFile::Read(const std::string& path) {
  Bytes bytes{};
  std::ifstream(path, std::ios::binary).read(bytes.data(), bytes.size());
  Note note{};
  for (size_t i = 0; i < note.size(); ++i) note[i] = ReadBigEndian({&bytes[i * kNumberBytes], kNumberBytes});
  return Encode(note) == bytes ? note : Note{};
}

WitnessFile::WitnessFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644)) {
  if (descriptor_ < 0) ThrowFault(path_);
}

WitnessFile::~WitnessFile() { close(descriptor_); }

void WitnessFile::Write(const Note& note) {
  const Bytes bytes = Encode(note);
  if (pwrite(descriptor_, bytes.data(), bytes.size(), 0) < 0) ThrowFault(path_);
}

uint64_t CommitWitness::Require(uint64_t witnessed, StoreReader& store, std::string_view store_path) {
  std::string number;
  const uint64_t commits = store.Get(kKey, number).OrThrow() ? ReadBigEndian(number) : 0;
  if (commits < witnessed)
    Throw(
        DamageError(store_path, fmt::format("it ends at commit {}, but {} had reached the disk", commits, witnessed)));
  return commits;
}

std::string CommitWitness::NextNumber() const {
  std::string number;
  AppendBigEndian<kNumberBytes>(commits_ + 1, number);
  return number;
}

}  // namespace viewkeeper
