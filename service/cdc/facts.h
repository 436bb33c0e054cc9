#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "service/cdc/json_node.h"

namespace viewkeeper {

// What an event says beside its rows. An envelope holds these in fixed places; a flattened row has those that were
// asked for, among its columns or in its headers.
// Each must be set before it is read.
class Facts {
 public:
  enum Name : uint8_t {
    kOp,
    kSentMs,
    kSentUs,
    kSentNs,
    kConnector,  // The first of `source`.
    kName,
    kDb,
    kSchema,
    kTable,
    kSnapshot,
    kSequence,
    kGtid,
    kFile,
    kPos,
    kServerId,
    kTxId,
    kLsn,
    kTimeMs,
    kTimeUs,
    kTimeNs,
    kTransactionId,  // The first of `transaction`.
    kTotalOrder,
    kCount,
  };

  // Where an envelope holds each.
  static constexpr std::array<std::string_view, kCount> kPaths = {"op",
                                                                  "ts_ms",
                                                                  "ts_us",
                                                                  "ts_ns",
                                                                  "source.connector",
                                                                  "source.name",
                                                                  "source.db",
                                                                  "source.schema",
                                                                  "source.table",
                                                                  "source.snapshot",
                                                                  "source.sequence",
                                                                  "source.gtid",
                                                                  "source.file",
                                                                  "source.pos",
                                                                  "source.server_id",
                                                                  "source.txId",
                                                                  "source.lsn",
                                                                  "source.ts_ms",
                                                                  "source.ts_us",
                                                                  "source.ts_ns",
                                                                  "transaction.id",
                                                                  "transaction.total_order"};

  static constexpr std::string_view LastPartOf(size_t name) { return kPaths[name].substr(kPaths[name].find('.') + 1); }
  static constexpr bool IsNumber(size_t name) {
    return (name >= kSentMs && name <= kSentNs) || (name >= kPos && name <= kTimeNs) || name == kTotalOrder;
  }

  // One that is null is as one that is absent.
  void Set(size_t name, const JsonNode* node) { nodes_[name] = node; }
  bool Has(Name name) const { return nodes_[name] != nullptr && !nodes_[name]->is_null(); }
  const JsonNode& operator[](Name name) const { return *nodes_[name]; }  // Requires: Has(name).
  std::string_view TextOr(Name name, std::string_view otherwise) const {
    return Has(name) ? nodes_[name]->text() : otherwise;
  }

  // These throw a Failure that names the fact, if it is absent or of another kind.
  std::string_view String(Name name) const {
    if (nodes_[name] == nullptr || !nodes_[name]->is_string()) ThrowBad(name, "a string");
    return nodes_[name]->text();
  }
  int64_t Number(Name name, int64_t factor = 1) const;
  [[noreturn]] void ThrowBad(Name name, std::string_view expected) const;

 private:
  std::array<const JsonNode*, kCount> nodes_;
};

}  // namespace viewkeeper
