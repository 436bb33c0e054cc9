#pragma once

#include "views/base/error.h"

namespace viewkeeper {

// Makes the first failed write fail all later ones, so that a transaction with a hole is never committed.
class WriteLatch {
 public:
  // `write` may throw a Failure.
  template <typename Write>
  Status Run(Write&& write) {
    if (status_.ok()) status_ = Catch(write);
    return status_;
  }

 private:
  Status status_;
};

}  // namespace viewkeeper
