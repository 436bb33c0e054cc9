#include "service/cdc/member_index.h"

#include <strings.h>

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr size_t kKnownLayoutsMax = 64;  // Beyond it, all are forgotten.

}  // namespace

void MemberIndex::Search(const JsonNode& object) {
  layout_ = object.layout();
  if (const auto known = std::ranges::find(known_, layout_, &Known::layout); known != known_.end()) {
    places_ = known->places;
    return;
  }
  const JsonNode* next = object.begin();  // Names are mostly asked for in the order that they have.
  for (size_t i = 0; i < names_.size(); ++i) {
    const std::string& name = names_[i];
    const JsonNode* found = std::ranges::find(next, object.end(), name, &JsonNode::name);
    if (found == object.end()) found = std::ranges::find(object, name, &JsonNode::name);
    if (found == object.end() && ignores_case_) {
      found = std::ranges::find_if(object, [&](const JsonNode& member) {
        return member.name().size() == name.size() && strncasecmp(member.name().data(), name.data(), name.size()) == 0;
      });
    }
    places_[i] = static_cast<uint32_t>(found - object.begin());
    if (found != object.end()) next = found + 1;
  }
  if (layout_ == 0) return;
  if (known_.size() == kKnownLayoutsMax) known_.clear();
  known_.push_back({layout_, places_});
}

}  // namespace viewkeeper
