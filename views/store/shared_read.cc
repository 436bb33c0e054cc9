#include "views/store/shared_read.h"

#include <algorithm>
#include <atomic>
#include <future>

namespace viewkeeper {
namespace {

constexpr size_t kKeysSharedMin = 256;
constexpr size_t kKeysSharedMax = 16384;
constexpr size_t kBytesKeptMax = size_t{3} << 20;

// The visiting thread takes slices from the front and the helper from the back, since either may have no core for a
// while.
class Round {
 public:
  Round(size_t begin, size_t end, const SliceReader& read)
      : begin_(begin),
        end_(end),
        read_(read),
        slice_count_((end - begin + kKeysInSlice - 1) / kKeysInSlice),
        slices_left_(static_cast<ptrdiff_t>(slice_count_)),
        kept_from_(end),
        helper_(std::async(end - begin < kKeysSharedMin ? std::launch::deferred : std::launch::async,
                           [this] { ReadFromBack(); })) {}

  ~Round() { slices_left_ = 0; }

  size_t end() const { return end_; }

  bool Visit(ValueVisitor visit) {
    size_t next = begin_;
    bool goes_on = true;
    for (; goes_on && slices_left_-- > 0; next += kKeysInSlice) goes_on = read_(next, visit);
    slices_left_ = 0;
    helper_.get();
    // The helper may have given one up.
    if (goes_on && next < kept_from_) goes_on = read_(next, visit);
    for (size_t i = kept_from_; goes_on && i < end_; ++i) {
      const std::optional<Place>& place = places_[i - begin_];
      goes_on =
          visit(i, place ? std::optional(std::string_view(kept_).substr(place->start, place->size)) : std::nullopt);
    }
    return goes_on;
  }

 private:
  struct Place {
    size_t start;
    size_t size;
  };

  void ReadFromBack() {
    if (slices_left_ <= 0) return;
    places_.resize(end_ - begin_);
    kept_.reserve(kBytesKeptMax);  // Its pages cost nothing until they are written.
    const auto keep = [&](size_t i, std::optional<std::string_view> value) {
      if (!value) return true;
      if (kept_.size() + value->size() > kBytesKeptMax) return false;
      places_[i - begin_] = {kept_.size(), value->size()};
      kept_.append(*value);
      return true;
    };
    for (size_t first = begin_ + slice_count_ * kKeysInSlice; slices_left_-- > 0 && read_(first -= kKeysInSlice, keep);)
      kept_from_ = first;
  }

  const size_t begin_;
  const size_t end_;
  const SliceReader& read_;
  const size_t slice_count_;
  std::atomic<ptrdiff_t> slices_left_;
  size_t kept_from_;
  std::string kept_;
  std::vector<std::optional<Place>> places_;
  std::future<void> helper_;  // Last, so that it is waited for first.
};

class SharedRead final : public PendingValues {
 public:
  SharedRead(size_t count, SliceReader read) : count_(count), read_(std::move(read)) { BeginRound(0); }

  Status Visit(ValueVisitor visit) override {
    return Catch([&] {
      while (round_->Visit(visit) && round_->end() < count_) BeginRound(round_->end());
    });
  }

 private:
  void BeginRound(size_t begin) { round_.emplace(begin, std::min(count_, begin + kKeysSharedMax), read_); }

  const size_t count_;
  const SliceReader read_;
  std::optional<Round> round_;
};

}  // namespace

std::unique_ptr<PendingValues> ReadOnTwoThreads(size_t count, SliceReader read) {
  return std::make_unique<SharedRead>(count, std::move(read));
}

}  // namespace viewkeeper
