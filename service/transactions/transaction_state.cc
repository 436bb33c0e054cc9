#include "service/transactions/transaction_state.h"

#include "views/base/archive.h"

namespace viewkeeper {

void Fields(auto& archive, CommitMark& it) { archive(it.id, it.order, it.time_us); }
void Fields(auto& archive, TransactionIds& it) { AsBytes(archive, it, TransactionIds::Append, TransactionIds::Read); }
void Fields(auto& archive, TransactionState::Connector& it) { archive(it.name, it.events, it.loose_us); }
void Fields(auto& archive, TransactionState::Begin& it) { archive(it.id, it.time_us, it.stamp_ns); }
void Fields(auto& archive, TransactionState::Log& it) {
  archive(it.topic, it.connector, it.ends, it.applied, it.begins);
}
void Fields(auto& archive, TransactionState& it) {
  archive(it.loose_us, it.is_off, it.skipped_us, it.connectors, it.logs);
}

std::string TransactionState::Packed() const { return Pack(*this); }

TransactionState TransactionState::Unpacked(std::string_view bytes) {
  return bytes.empty() ? TransactionState() : Unpack<TransactionState>(bytes);
}

std::string TransactionTopicOf(std::string_view topic) {
  if (topic.find('.') == std::string_view::npos) return "";
  const std::string_view rest = topic.substr(0, topic.rfind('.'));
  return std::string(rest.substr(0, rest.rfind('.'))).append(kTransactionTopicSuffix);
}

}  // namespace viewkeeper
