#include "service/ingest/parcel_queue.h"

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr size_t kFillingsWhileLarge = 8;
constexpr size_t kPeeksInQueue = 5;

// A reused parcel keeps the memory of its largest load, so a small one counts as full.
size_t BytesOf(const Parcel& parcel) { return std::max(parcel.batch.bytes(), Parcel::kFullBytes); }

}  // namespace

std::unique_ptr<Parcel> ParcelQueue::Acquire() {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [&] { return is_closed_ || bytes_ < BytesMax(); });
  if (is_closed_) return nullptr;
  if (spare_.empty()) return std::make_unique<Parcel>(tables_);
  std::unique_ptr<Parcel> parcel = std::move(spare_.back());
  spare_.pop_back();
  return parcel;
}

bool ParcelQueue::HasRoom() {
  const std::lock_guard lock(mutex_);
  return bytes_ < BytesMax();
}

void ParcelQueue::Push(std::unique_ptr<Parcel> parcel) {
  {
    const std::lock_guard lock(mutex_);
    bytes_ += BytesOf(*parcel);
    const bool is_behind = parcel->batch.bytes() >= Parcel::kFullBytes / 2;
    has_filled_ = is_behind && (has_filled_ || bytes_ >= bytes_max_);
    if (pushes_while_large_ > 0) --pushes_while_large_;
    pushed_.push_back(std::move(parcel));
  }
  has_parcels_.notify_one();
}

size_t ParcelQueue::Await(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  if (pushed_.empty() && std::exchange(has_filled_, false))
    pushes_while_large_ = kFillingsWhileLarge * bytes_max_ / Parcel::kFullBytes;
  has_parcels_.wait_for(lock, timeout, [&] { return !pushed_.empty(); });
  return pushed_.size();
}

std::vector<const ChangeBatch*> ParcelQueue::Peek(size_t skipped) {
  std::vector<const ChangeBatch*> batches;
  const std::lock_guard lock(mutex_);
  for (size_t i = skipped, bytes = 0; i < pushed_.size() && bytes < bytes_max_ / kPeeksInQueue; ++i) {
    batches.push_back(&pushed_[i]->batch);
    bytes += BytesOf(*pushed_[i]);
  }
  return batches;
}

std::unique_ptr<Parcel> ParcelQueue::Take() {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Parcel> parcel = std::move(pushed_.front());
  pushed_.pop_front();
  return parcel;
}

void ParcelQueue::Release(std::unique_ptr<Parcel> parcel) {
  const size_t bytes = BytesOf(*parcel);
  parcel->batch.Clear();
  parcel->counts = {};
  parcel->skipped.clear();
  {
    const std::lock_guard lock(mutex_);
    bytes_ -= bytes;
    if (bytes_ + spare_.size() * Parcel::kFullBytes < BytesMax()) spare_.push_back(std::move(parcel));
  }
  has_room_.notify_one();
}

void ParcelQueue::Close() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  has_room_.notify_one();
}

}  // namespace viewkeeper
