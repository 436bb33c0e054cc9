#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace viewkeeper {

// Room for queues of bytes: in memory up to a limit, and beyond it in a file that has no name. Faults are thrown.
class Spool {
 public:
  // Keeps about two blocks in memory, whatever the limit.
  class Queue {
   public:
    explicit Queue(Spool& spool) : spool_(spool) {}

    bool empty() const { return front_.empty(); }
    void Push(std::string_view item);                  // Requires: it is not empty.
    std::string_view front() const { return front_; }  // Valid until Pop().
    void Pop();

   private:
    struct Block {
      std::string bytes;
      std::optional<int64_t> place;  // In the file.
      size_t size = 0;
    };

    Spool& spool_;
    std::string head_;
    std::string_view front_;
    std::string_view rest_;  // Of the head.
    std::deque<Block> blocks_;
    std::string tail_;
  };

  Spool(std::string folder, size_t memory_bytes_max)
      : folder_(std::move(folder)), memory_bytes_max_(memory_bytes_max) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

 private:
  int64_t Write(std::string_view bytes);
  std::string Take(int64_t place, size_t size);
  [[noreturn]] void Fail() const;

  const std::string folder_;
  const size_t memory_bytes_max_;
  size_t memory_bytes_ = 0;
  int file_ = -1;
  int64_t file_end_ = 0;
  size_t blocks_in_file_ = 0;
};

}  // namespace viewkeeper
