#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "service/cdc/json_node.h"

namespace viewkeeper {

// Finds a fixed list of names among an object's members. It searches once for each layout, not for each object.
class MemberIndex {
 public:
  // With `ignores_case`, a name that is absent also matches in another letter case.
  explicit MemberIndex(std::vector<std::string> names, bool ignores_case = false)
      : names_(std::move(names)), places_(names_.size()), ignores_case_(ignores_case) {}

  class Members {
   public:
    // Null if the object lacks the name with this number.
    const JsonNode* operator[](size_t name) const { return places_[name] < size_ ? first_ + places_[name] : nullptr; }
    // Null for a member that is null, too.
    const JsonNode* Value(size_t name) const {
      const JsonNode* member = (*this)[name];
      return member != nullptr && !member->is_null() ? member : nullptr;
    }

   private:
    friend MemberIndex;
    Members(const JsonNode& object, const uint32_t* places)
        : first_(object.begin()), size_(object.size()), places_(places) {}

    const JsonNode* first_;
    size_t size_;
    const uint32_t* places_;
  };

  // The result is valid until the next call. Requires: object.is_object().
  Members In(const JsonNode& object) {
    if (object.layout() != layout_ || layout_ == 0) [[unlikely]]
      Search(object);
    return {object, places_.data()};
  }

 private:
  struct Known {
    uint64_t layout;
    std::vector<uint32_t> places;
  };

  void Search(const JsonNode& object);

  std::vector<std::string> names_;
  uint64_t layout_ = 0;
  std::vector<uint32_t> places_;
  std::vector<Known> known_;
  bool ignores_case_;
};

}  // namespace viewkeeper
