#include "service/cdc/transaction_note.h"

#include <xxhash.h>

#include "service/cdc/digits.h"

namespace viewkeeper {
namespace {

uint64_t LastNumber(std::string_view text) {
  return ParseDigits(text.substr(text.find_last_not_of("0123456789") + 1)).value_or(0);
}

}  // namespace

TransactionNote ReadTransactionId(TransactionNote::Kind kind, std::string_view text) {
  const std::optional<uint64_t> number = ParseDigits(text.substr(0, text.find(':')));
  TransactionNote note{.kind = kind, .id = number ? *number : XXH3_64bits(text.data(), text.size())};
  if (kind != TransactionNote::Kind::kEnd) return note;
  note.order = LastNumber(text);
  if (const size_t comma = text.find(','); comma != std::string_view::npos) {
    note.order += LastNumber(text.substr(0, comma)) << 40;
  }
  return note;
}

}  // namespace viewkeeper
