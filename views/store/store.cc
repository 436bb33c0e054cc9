#include "views/store/store.h"

namespace viewkeeper {
namespace {

class ReadOnVisit final : public PendingValues {
 public:
  ReadOnVisit(StoreReader& store, std::span<const std::string_view> keys) : store_(store), keys_(keys) {}

  Status Visit(ValueVisitor visit) override {
    return Catch([&] {
      std::string value;
      for (size_t i = 0; i < keys_.size(); ++i) {
        const bool exists = store_.Get(keys_[i], value).OrThrow();
        if (!visit(i, exists ? std::optional<std::string_view>(value) : std::nullopt)) return;
      }
    });
  }

 private:
  StoreReader& store_;
  std::span<const std::string_view> keys_;
};

}  // namespace

std::unique_ptr<PendingValues> StoreReader::GetMany(std::span<const std::string_view> keys) {
  return std::make_unique<ReadOnVisit>(*this, keys);
}

}  // namespace viewkeeper
