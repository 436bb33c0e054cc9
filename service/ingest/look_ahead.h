#pragma once

#include <vector>

#include "service/ingest/parcel_queue.h"

namespace viewkeeper {

// Cuts the parcels that wait in a queue into windows, so that the engine reads the rows of each while it is busy with
// those before. Writer thread only.
class LookAhead {
 public:
  explicit LookAhead(ParcelQueue& queue) : queue_(queue) {}

  // Notes that a parcel was taken from the queue, and says whether it is time for the next window.
  bool Advance() {
    if (named_ > 0) --named_;
    if (before_window_ == 0) return true;
    --before_window_;
    return false;
  }

  // The batches after those that were given before. Valid until their parcels are released.
  std::vector<const ChangeBatch*> NextWindow() {
    std::vector<const ChangeBatch*> batches = queue_.Peek(named_);
    before_window_ = named_;
    named_ += batches.size();
    return batches;
  }

  // The same from the head of the queue, for a commit, which crowds out what was read before it.
  std::vector<const ChangeBatch*> StartOver() {
    named_ = 0;
    return NextWindow();
  }

 private:
  ParcelQueue& queue_;
  size_t named_ = 0;          // Parcels at the head of the queue that have been in a window.
  size_t before_window_ = 0;  // Those of them that precede the latest window.
};

}  // namespace viewkeeper
