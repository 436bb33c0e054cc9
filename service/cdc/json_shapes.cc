#include "service/cdc/json_shapes.h"

#include <algorithm>
#include <cstring>

#include "service/cdc/json_scanner.h"

namespace viewkeeper {
namespace {

constexpr size_t kShapesMax = 1024;
constexpr size_t kShapesBytesMax = size_t{4} << 20;
constexpr size_t kShapeValuesMax = 2048;
constexpr size_t kShapeTextBytesMax = size_t{64} << 10;  // Without its scalars.
// When they are full, all shapes are forgotten after this many misses, so that a stream which has changed is learnt.
constexpr size_t kMissesWhenFullMax = 100'000;

}  // namespace

// The fixed text up to a scalar, and that scalar; or the fixed text at the end. Shapes that begin alike form a tree:
// each is entered at the first step in which it differs from an earlier one.
struct JsonShapes::Step {
  uint64_t words[2] = {};  // The start of `text`, for comparing without a call.
  uint64_t masks[2] = {};
  std::string_view text;
  JsonNode* scalar = nullptr;  // Null in the last step.
  Shape* alternative = nullptr;

  // Returns the end of what it took, or null.
  [[gnu::always_inline]] const char* Take(const char* at, const char* end, JsonScanner& scanner) const {
    if (!IsAt(at, end)) return nullptr;
    at += text.size();
    return scalar != nullptr ? scanner.Scan(at, *scalar) : at == end ? at : nullptr;
  }

  [[gnu::always_inline]] bool IsAt(const char* at, const char* end) const {
    if ((((LoadWord(at) ^ words[0]) & masks[0]) | ((LoadWord(at + 8) ^ words[1]) & masks[1])) != 0) return false;
    if (text.size() <= sizeof words) return true;
    if (text.size() > static_cast<size_t>(end - at)) return false;
    for (size_t i = sizeof words; i + 8 < text.size(); i += 8) {
      if (LoadWord(at + i) != LoadWord(text.data() + i)) return false;
    }
    return LoadWord(at + text.size() - 8) == LoadWord(text.end() - 8);
  }
};

struct JsonShapes::Shape {
  std::vector<Step> steps;
  std::vector<JsonNode> nodes;  // The root is the first.
  std::vector<char> text;       // Of the steps and the names.
};

// Walks a document's text beside its nodes. The text is valid, so what lies between scalars need not be understood.
class JsonShapes::Learner {
 public:
  Learner(std::string_view text, char* scratch) : text_(text), next_(text.data()), fixed_(next_), scanner_(scratch) {}

  // Null if the document is too large, or holds a string that the scanner leaves to the parser.
  std::unique_ptr<Shape> Run(const JsonNode& root) {
    size_t values = 0;
    size_t name_bytes = 0;
    if (!Measure(root, values, name_bytes)) return nullptr;
    // Neither may move, since steps and nodes point into them.
    shape_->nodes.reserve(values);
    shape_->text.reserve(name_bytes + std::min(text_.size(), kShapeTextBytesMax));
    if (!Copy(root, false, shape_->nodes.emplace_back()) || !AddStep(text_.end(), nullptr)) return nullptr;
    return std::move(shape_);
  }

 private:
  static bool Measure(const JsonNode& node, size_t& values, size_t& name_bytes) {
    name_bytes += node.name().size();
    return ++values <= kShapeValuesMax && name_bytes <= kShapeTextBytesMax &&
           std::ranges::all_of(node, [&](const JsonNode& child) { return Measure(child, values, name_bytes); });
  }

  bool Copy(const JsonNode& node, bool has_name, JsonNode& copy) {
    copy = JsonNode::Null();
    if (has_name) next_ = scanner_.Scan(SkipPunctuation(), copy);
    if (next_ == nullptr) return false;
    if (node.is_container()) {
      const std::span<JsonNode> children(shape_->nodes.data() + shape_->nodes.size(), node.size());
      shape_->nodes.resize(shape_->nodes.size() + node.size());
      uint64_t layout = 0;
      for (size_t i = 0; i < node.size(); ++i) {
        if (!Copy(node.begin()[i], node.is_object(), children[i])) return false;
        layout = ExtendLayout(layout, children[i].name());
      }
      copy = node.is_object() ? JsonNode::Object(children, layout) : JsonNode::Array(children);
    } else {
      const char* start = SkipPunctuation();
      if (!AddStep(start, &copy)) return false;
      fixed_ = next_ = scanner_.Scan(start, copy);
      if (next_ == nullptr) return false;
    }
    copy.set_name(Keep(node.name()));
    return true;
  }

  const char* SkipPunctuation() const { return next_ + std::strspn(next_, "{}[],: \t\r\n"); }

  std::string_view Keep(std::string_view text) {
    return {std::to_address(shape_->text.insert(shape_->text.end(), text.begin(), text.end())), text.size()};
  }

  bool AddStep(const char* end, JsonNode* scalar) {
    const std::string_view text(fixed_, end);
    fixed_bytes_ += text.size();
    if (fixed_bytes_ > kShapeTextBytesMax) return false;
    Step& step = shape_->steps.emplace_back(Step{.text = Keep(text), .scalar = scalar});
    const size_t size = std::min(text.size(), sizeof step.words);
    std::memcpy(step.words, text.data(), size);
    std::memset(step.masks, 0xff, size);
    return true;
  }

  std::string_view text_;
  const char* next_;
  const char* fixed_;  // Where the next step starts.
  size_t fixed_bytes_ = 0;
  JsonScanner scanner_;
  std::unique_ptr<Shape> shape_ = std::make_unique<Shape>();
};

JsonShapes::JsonShapes() = default;
JsonShapes::~JsonShapes() = default;

const JsonNode* JsonShapes::Match(std::string_view text, char* scratch) {
  if (shapes_.empty()) return nullptr;
  JsonScanner scanner(scratch);
  const char* next = text.data();
  Shape* shape = shapes_.front().get();
  for (Step* step = shape->steps.data();; ++step) {
    const char* after = step->Take(next, text.end(), scanner);
    if (after == nullptr) [[unlikely]] {
      // Nothing is copied until a shape fits, since there may be one for each table.
      const Step* filled = shape->steps.data();
      const ptrdiff_t number = step - filled;
      do {
        missed_ = step;
        shape = step->alternative;
        if (shape == nullptr) return nullptr;
        step = shape->steps.data() + number;
      } while ((after = step->Take(next, text.end(), scanner)) == nullptr);
      for (const Step* taken = shape->steps.data(); taken != step; ++taken, ++filled) {
        taken->scalar->Refill(filled->scalar->kind(), filled->scalar->text());
      }
    }
    if (step->scalar == nullptr) return shape->nodes.data();
    next = after;
  }
}

void JsonShapes::Learn(std::string_view text, char* scratch, const JsonNode& root) {
  if (shapes_.size() == kShapesMax || bytes_ > kShapesBytesMax) {
    if (++misses_when_full_ < kMissesWhenFullMax) return;
    shapes_.clear();
    bytes_ = misses_when_full_ = 0;
  }
  std::unique_ptr<Shape> shape = Learner(text, scratch).Run(root);
  if (shape == nullptr) return;
  bytes_ += shape->steps.capacity() * sizeof(Step) + shape->nodes.size() * sizeof(JsonNode) + shape->text.capacity();
  if (!shapes_.empty()) missed_->alternative = shape.get();
  shapes_.push_back(std::move(shape));
}

}  // namespace viewkeeper
