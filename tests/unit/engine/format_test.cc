// Existing data folders hold these bytes. To change them, raise kStoreFormat.

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include "views/base/error.h"
#include "views/maintain/history.h"

namespace viewkeeper {
namespace {

constexpr int64_t kStartOf2026Us = 1'767'225'600'000'000;

std::string Hex(const std::string& bytes) { return absl::BytesToHexString(bytes); }
std::string Joined(const std::string& spaced) { return absl::StrReplaceAll(spaced, {{" ", ""}}); }

void ExpectStoredAs(const History& history, const std::string& hex) {
  std::string bytes;
  history.Write(bytes);
  EXPECT_EQ(Hex(bytes), Joined(hex));
  History read;
  read.Read(bytes);
  std::string again;
  read.Write(again);
  EXPECT_EQ(Hex(again), Hex(bytes));
  EXPECT_THROW(read.Read(bytes.substr(0, bytes.size() - 1)), Failure);
}

TEST(StoredBytes, OfHistory) {
  const Stamp change{
      .origin = 3, .offset = 9, .sent_us = kStartOf2026Us + 7, .position = {kStartOf2026Us + 5, 300, 100, 98}};
  const Stamp snapshot{.kind = Stamp::Kind::kSnapshot,
                       .origin = 1,
                       .snapshot = 2,
                       .sent_us = kStartOf2026Us - 1,
                       .position = {.time_us = kStartOf2026Us - 1}};
  Stamp deletion = change;
  deletion.kind = Stamp::Kind::kDelete;
  ExpectStoredAs({.version = {change}}, "01 0c0a0a04ac026403");
  ExpectStoredAs({.version = {deletion, snapshot}}, "03 0d0a0a04ac026403 0600010002");
  ExpectStoredAs(
      {.version = {change}, .table_part = 5, .inherited = {{4, {.snapshot = snapshot}}}, .handovers = {deletion}},
      "1d 0c0a0a04ac026403 05 01 04 02 0600010002 01 0d0a0a04ac026403");
}

TEST(StoredBytes, OfStampsKeepAnyNumbers) {
  std::string bytes;
  AppendStamp({.origin = UINT32_MAX,
               .offset = INT64_MAX,
               .sent_us = INT64_MAX,
               .position = {INT64_MIN, UINT64_MAX, UINT64_MAX, 0}},
              bytes);
  ByteReader reader(bytes);
  const Stamp stamp = ReadStamp(reader);
  const auto [time_us, transaction, commit_order, change_order] = stamp.position;
  EXPECT_EQ(std::tuple(stamp.origin, stamp.offset, stamp.sent_us, time_us, transaction, commit_order, change_order),
            std::tuple(UINT32_MAX, INT64_MAX, INT64_MAX, INT64_MIN, UINT64_MAX, UINT64_MAX, uint64_t{0}));
}

}  // namespace
}  // namespace viewkeeper
