#include "service/ingest/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <tuple>
#include <utility>

#include "views/base/bytes.h"
#include "views/base/error.h"

namespace viewkeeper {
namespace {

constexpr size_t kBlockBytes = size_t{16} << 10;
constexpr size_t kFilePageBytes = 4096;  // Only whole pages can be given back.

int64_t RoomFor(size_t size) {
  return static_cast<int64_t>((size + kFilePageBytes - 1) / kFilePageBytes * kFilePageBytes);
}

}  // namespace

void Spool::Queue::Push(std::string_view item) {
  if (!tail_.empty() && tail_.size() + item.size() + kVarintBytesMax > kBlockBytes) {
    Block& block = blocks_.emplace_back(Block{.size = tail_.size()});
    if (spool_.memory_bytes_ + block.size <= spool_.memory_bytes_max_) {
      spool_.memory_bytes_ += block.size;
      block.bytes = tail_;
    } else {
      block.place = spool_.Write(tail_);
    }
    tail_.clear();
  }
  AppendSized(item, tail_);
  if (empty()) Pop();
}

void Spool::Queue::Pop() {
  if (rest_.empty()) {
    if (blocks_.empty()) {
      head_.swap(tail_);
      tail_.clear();
    } else {
      Block& block = blocks_.front();
      head_ = block.place ? spool_.Take(*block.place, block.size) : std::move(block.bytes);
      if (!block.place) spool_.memory_bytes_ -= block.size;
      blocks_.pop_front();
    }
    rest_ = head_;
  }
  ByteReader reader(rest_);
  front_ = reader.done() ? std::string_view() : reader.Sized();
  rest_ = reader.rest();
}

Spool::~Spool() {
  if (file_ >= 0) close(file_);
}

int64_t Spool::Write(std::string_view bytes) {
  if (file_ < 0) {
    std::string path = folder_ + "/spool-XXXXXX";
    file_ = mkostemp(path.data(), O_CLOEXEC);
    if (file_ < 0 || unlink(path.c_str()) != 0) Fail();
  }
  if (blocks_in_file_++ == 0) file_end_ = 0;
  errno = ENOSPC;  // What a short write means.
  if (pwrite(file_, bytes.data(), bytes.size(), file_end_) != std::ssize(bytes)) Fail();
  return std::exchange(file_end_, file_end_ + RoomFor(bytes.size()));
}

std::string Spool::Take(int64_t place, size_t size) {
  std::string bytes(size, '\0');
  errno = EIO;
  if (pread(file_, bytes.data(), size, place) != std::ssize(bytes)) Fail();
  // A file system without holes keeps the space until it is written again.
  std::ignore = fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, place, RoomFor(size));
  --blocks_in_file_;
  return bytes;
}

void Spool::Fail() const {
  Throw(MakeError(sqlstate::kIo, "cannot keep changes that wait for their turn in {}: {}", folder_,
                  std::generic_category().message(errno))
            .WithHint("make room there; they wait for the rest of their transaction, or for --history"));
}

}  // namespace viewkeeper
