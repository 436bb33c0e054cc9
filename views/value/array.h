#pragma once

#include <string>
#include <vector>

#include "views/base/arena.h"
#include "views/value/row_codec.h"
#include "views/value/value.h"

namespace viewkeeper {

// An array is the encoded row of its elements, and a record that of its fields. An array's first index is always 1.

Value MakeArray(RowView elements, Arena& arena);

// for (const Value element : Elements(array)). The elements point into the array.
class Elements {
 public:
  class Iterator {
   public:
    explicit Iterator(std::string_view bytes) : reader_(bytes) { ++*this; }
    Value operator*() const { return current_; }
    bool operator==(std::default_sentinel_t) const { return done_; }
    Iterator& operator++() {
      done_ = reader_.done();
      if (!done_) current_ = ReadValue(reader_);
      return *this;
    }

   private:
    ByteReader reader_;
    Value current_;
    bool done_ = false;
  };

  explicit Elements(Value array) : bytes_(array.bytes()) {}
  Iterator begin() const { return Iterator(bytes_); }
  std::default_sentinel_t end() const { return {}; }

 private:
  std::string_view bytes_;
};

std::vector<Value> ReadArray(Value array);

}  // namespace viewkeeper
