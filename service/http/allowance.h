#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace viewkeeper {

// An amount that all requests share. Its copies are the same amount.
class Allowance {
 public:
  // A part of it, which goes back on destruction. One thread at a time.
  class Lease {
   public:
    explicit Lease(const Allowance& allowance) : left_(allowance.left_) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { *left_ += amount_; }

    // Says whether the lease now covers `amount`.
    [[nodiscard]] bool GrowTo(size_t amount) {
      if (amount <= amount_) return true;
      const size_t more = amount - amount_;
      size_t left = *left_;
      do {
        if (more > left) return false;
      } while (!left_->compare_exchange_weak(left, left - more));
      amount_ = amount;
      return true;
    }

   private:
    std::shared_ptr<std::atomic<size_t>> left_;
    size_t amount_ = 0;
  };

  explicit Allowance(size_t total) : left_(std::make_shared<std::atomic<size_t>>(total)) {}

 private:
  std::shared_ptr<std::atomic<size_t>> left_;
};

}  // namespace viewkeeper
