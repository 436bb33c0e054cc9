// Stored bytes. The stores' checksums keep damage from these readers; should one miss it, they must still only refuse.

#include <lz4frame.h>

#include <map>

#include "tests/fuzz/depot.h"
#include "tests/fuzz/target.h"
#include "views/backup/backup_format.h"
#include "views/backup/backup_reader.h"
#include "views/engine/stored_catalog.h"
#include "views/maintain/feed_format.h"
#include "views/maintain/history.h"
#include "views/maintain/meta.h"
#include "views/store/open_store.h"
#include "views/table/entry_format.h"
#include "views/value/row_codec.h"

namespace viewkeeper::fuzz {
namespace {

// `rewrite` reads bytes and writes what it read. What it writes must read back as the same.
void CheckRewrite(std::string_view bytes, std::string (*rewrite)(std::string_view)) {
  const std::string once = rewrite(bytes);
  const Result<std::string> twice = Catch([&] { return rewrite(once); });
  CHECK(twice.ok() && *twice == once, "what was written reads back differently");
}

const std::map<char, std::string (*)(std::string_view)> kRewriters = {
    {'r',
     [](std::string_view bytes) {
       std::vector<Value> row;
       DecodeRow(bytes, row);
       std::string out;
       AppendRow(row, out);
       return out;
     }},
    {'t',
     [](std::string_view bytes) {
       ByteReader reader(bytes);
       std::string out;
       AppendType(ReadType(reader), out);
       return out;
     }},
    {'e',
     [](std::string_view bytes) {
       TableEntry entry = TableEntry::Read(bytes);
       History history;
       history.Read(entry.history);
       std::string history_bytes;
       history.Write(history_bytes);
       entry.history = history_bytes;
       std::string out;
       entry.Write(out);
       return out;
     }},
    {'b',
     [](std::string_view bytes) {
       std::string out;
       BagEntry::Read(bytes).Append(out);
       return out;
     }},
    {'v',
     [](std::string_view bytes) {
       std::string scratch;
       std::string out;
       StoredVersion::Read(bytes, scratch).Append(out);
       return out;
     }},
    {'l',
     [](std::string_view bytes) {
       LogBlock::Read(bytes, bytes);
       return std::string(bytes);
     }},
    {'g',
     [](std::string_view bytes) {
       VisitStoredGroup(MakeMemoryStore()->writer_view(), "group", bytes, [](const Entry&) { return true; });
       const Chunk chunk(bytes.substr(1));
       chunk.Find("key");
       return bytes[0] + std::string(chunk.entries());
     }},
};

// A letter for the format, and its bytes.
const Target kStored("stored", [](std::string_view input) {
  if (!input.empty() && kRewriters.contains(input[0])) CheckRewrite(input.substr(1), kRewriters.at(input[0]));
});

// Lines of KEY=VALUE put, and lines of KEY erase. A chunk must do as a map does.
const Target kChunk("chunk", [](std::string_view input) {
  Chunk chunk;
  std::map<std::string_view, std::string_view> model;
  for (const std::string_view line : Split(input, '\n')) {
    const std::vector<std::string_view> parts = Split(line, '=');
    const std::string_view key = parts[0];
    CHECK(chunk.Find(key) == (model.contains(key) ? std::optional(model[key]) : std::nullopt), "Find differs");
    if (parts.size() == 1) {
      chunk.Erase(key);
      model.erase(key);
    } else {
      chunk.Put(key, model[key] = parts[1]);
    }
  }
  const std::optional<Chunk> upper = chunk.Split();
  const std::string joined = std::string(chunk.entries()).append(upper ? upper->entries() : "");
  EntryReader reader(joined);
  Entry entry;
  for (const auto& [key, value] : model)
    CHECK(reader.Next(entry) && entry.key == key && entry.value == value, "an entry differs");
  CHECK(!reader.Next(entry), "there are more entries");
});

const std::map<std::string, std::string>& DepotMeta() {
  static const auto records = [] {
    std::unique_ptr<Store> owned = MakeMemoryStore();
    Store& store = *owned;
    const std::unique_ptr<Engine> engine = OpenEngine(DepotSchema(), {"sales"}, std::move(owned));
    ReplayTraffic(*engine);
    std::map<std::string, std::string> found;
    for (const auto cursor = store.writer_view().Scan(SpaceRange(kMetaSpace), Direction::kForward);
         cursor->Next().OrThrow();)
      found.emplace(cursor->key(), cursor->value());
    return found;
  }();
  return records;
}

// The letter of a record in the meta space, and then edits of it: two bytes for the place, and the new byte. Edits
// outlast a change of the format, as a saved record would not.
const Target kCatalog("catalog", [](std::string_view input) {
  if (input.empty()) return;
  std::map<std::string, std::string> records = DepotMeta();
  std::string& record = records[MetaKey(static_cast<Meta>(input[0]))];
  for (ByteReader edits(input.substr(1)); edits.rest().size() >= 3 && !record.empty();) {
    const size_t high = edits.Byte();
    const size_t place = (high << 8 | edits.Byte()) % record.size();
    record[place] = static_cast<char>(edits.Byte());
  }
  std::unique_ptr<Store> store = MakeMemoryStore();
  for (const auto& [key, value] : records) store->Put(key, value).OrThrow();
  store->Commit().OrThrow();
  ViewReader::Open(store->Snapshot().OrThrow()).OrThrow().ReadStatus().OrThrow();
  ReadSchemaText(store->writer_view());
  OpenEngine(DepotSchema(), {"sales"}, std::move(store));
});

// What a reader makes of `bytes` that arrive in pieces of `piece_bytes`, or nothing if it refuses them.
std::optional<std::string> ReadBackup(std::string_view bytes, size_t piece_bytes) {
  std::string entries;
  BackupReader reader([&](StoreKind kind) { entries += static_cast<char>(kind); },
                      [&](std::string_view key, std::string_view value) {
                        CHECK(!key.empty() && key[0] != '\xff', "a key is unfit for a store");
                        AppendSized(key, entries);
                        AppendSized(value, entries);
                      });
  const Status status = Catch([&] {
    for (size_t at = 0; at < bytes.size(); at += piece_bytes) reader.Read(bytes.substr(at, piece_bytes));
    reader.Finish();
  });
  return status.ok() ? std::optional(entries) : std::nullopt;
}

// As a stream, and as the content that follows the mark, since no mutation would get past the frame's checksums.
const Target kBackup("backup", [](std::string_view input) {
  ReadBackup(input, input.size());
  const std::string content = std::string(kBackupMark).append(input);
  const LZ4F_preferences_t options{.frameInfo = {.contentChecksumFlag = LZ4F_contentChecksumEnabled,
                                                 .blockChecksumFlag = LZ4F_blockChecksumEnabled}};
  std::string frame(LZ4F_compressFrameBound(content.size(), &options), '\0');
  frame.resize(LZ4F_compressFrame(frame.data(), frame.size(), content.data(), content.size(), &options));
  CHECK(ReadBackup(frame, frame.size()) == ReadBackup(frame, 3), "the pieces change the result");
  CHECK(!ReadBackup(std::string_view(frame).substr(0, frame.size() - 1), frame.size()), "a cut backup was accepted");
});

}  // namespace
}  // namespace viewkeeper::fuzz
