#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/bytes.h"

namespace viewkeeper {

// The ids of one PostgreSQL database's transactions that are known to have been applied. Ids do not commit in order, so
// it is a set. It may forget an id, and never claims one too early.
//
// Events have only an id's low 32 bits, so each is taken as the nearest to the newest one, as PostgreSQL does.
class TransactionIds {
 public:
  // Beyond this many runs of neighbouring ids, the older half is forgotten.
  static constexpr size_t kRangesMax = 2048;

  void Add(uint32_t id);
  // Adds all that had finished in a pg_current_snapshot(), `xmin:xmax:running,running`. Other text adds nothing.
  void AddFinished(std::string_view snapshot);

  // `id` has 64 bits, or only the low 32.
  bool Contains(uint64_t id) const;
  bool has_snapshot() const { return horizon_ != 0; }

  static void Append(const TransactionIds& ids, std::string& out);
  static TransactionIds Read(ByteReader& reader);

 private:
  struct Range {
    uint64_t first = 0;
    uint64_t end = 0;
  };

  uint64_t Widen(uint32_t id) const;
  void AddRange(Range range);

  std::vector<Range> ranges_;  // Rising, and apart. Of widened ids, whose high bits are not the source's.
  uint64_t horizon_ = 0;       // With the source's high bits. Every id below it has finished.
};

}  // namespace viewkeeper
