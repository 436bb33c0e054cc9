#include "views/engine/shard_label.h"

#include "views/engine/stored_catalog.h"
#include "views/maintain/meta.h"

namespace viewkeeper {

std::string ReadShardLabel(StoreReader& store) { return ReadMeta<std::string>(store, Meta::kShard).value_or(""); }

void ClaimStore(Store& store, const std::string& label) {
  const std::string stored = ReadShardLabel(store.writer_view());
  if (stored == label) return;
  if (!StoredCatalog::Read(store.writer_view())) return WriteMeta(store, Meta::kShard, label);
  const auto rows = [](const std::string& of) { return of.empty() ? "all the rows" : "the rows of " + of; };
  Throw(MakeError(sqlstate::kWrongState, "the store is for {}, and not for {}", rows(stored), rows(label))
            .WithHint("remove it, or use it as it was made: a shard and a whole replica cannot stand for each other"));
}

}  // namespace viewkeeper
