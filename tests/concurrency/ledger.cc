#include "tests/concurrency/ledger.h"

#include <algorithm>

#include "tests/harness/event.h"
#include "views/value/json_form.h"

namespace viewkeeper::ledger {
namespace {

constexpr size_t kNoteBytes = 500;  // So that the stores flush and compact within seconds.

int64_t Payer(int64_t offset) { return offset % 7; }
int64_t Payee(int64_t offset) { return offset / 3 % 11; }

}  // namespace

std::string CaptureLine(int64_t offset) {
  const auto position = static_cast<uint64_t>(offset + 1);
  const Event event{.op = offset < kTransfers ? 'c' : 'u',
                    .table = "transfers",
                    .after = fmt::format(R"({{"id":{},"payer":{},"payee":{},"amount":{},"note":"{:x>{}}"}})",
                                         offset % kTransfers, Payer(offset), Payee(offset), offset, offset, kNoteBytes),
                    .time_us = offset + 1,
                    .transaction = position,
                    .lsn = position};
  std::string line = fmt::format(R"({{"topic":"shop","partition":0,"offset":{},"payload":)", offset);
  AppendJsonString(event.Json(), line);
  return line + "}\n";
}

Rows Amounts(int64_t next_offset) {
  Rows amounts;
  for (int64_t offset = std::max<int64_t>(next_offset - kTransfers, 0); offset < next_offset; ++offset)
    amounts[offset % kTransfers] = offset;
  return amounts;
}

Rows Balances(int64_t next_offset) {
  Rows balances;
  for (const auto& [id, offset] : Amounts(next_offset)) {
    balances[Payer(offset)] -= offset;
    balances[Payee(offset)] += offset;
  }
  return balances;
}

}  // namespace viewkeeper::ledger
