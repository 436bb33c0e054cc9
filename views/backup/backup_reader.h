#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "views/store/open_store.h"

struct LZ4F_dctx_s;

namespace viewkeeper {

// Takes a backup apart as its bytes arrive. Any that are damaged, or no backup, throw a Failure.
class BackupReader {
 public:
  // The first is called once, before any entry. Each key is fit for a Store, and above the one before.
  BackupReader(std::function<void(StoreKind)> on_kind,
               std::function<void(std::string_view key, std::string_view value)> on_entry);

  void Read(std::string_view bytes);
  // States that no more bytes come. Only if this returns were the entries all there, and right.
  void Finish() const;

 private:
  enum class Part : uint8_t { kHead, kEntries, kEnd };
  struct Free {
    void operator()(LZ4F_dctx_s* context) const;
  };

  // Each takes one item off the front, or returns false if only part of it has come.
  bool TakeHead(std::string_view& content);
  bool TakeEntry(std::string_view& content);

  std::function<void(StoreKind)> on_kind_;
  std::function<void(std::string_view, std::string_view)> on_entry_;
  std::unique_ptr<LZ4F_dctx_s, Free> decompressor_;
  std::string block_;
  std::string content_;  // Not yet taken.
  std::string last_key_;
  uint64_t entries_ = 0;
  Part part_ = Part::kHead;
  bool has_frame_ended_ = false;
};

}  // namespace viewkeeper
