#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "views/base/bytes.h"

namespace viewkeeper {

// Stores small records whose fields are listed once, for writing and reading alike:
//
//   void Fields(auto& archive, Point& point) { archive(point.x, point.y); }
//
// A number is a zigzag varint, a string is sized, a container is its size and its items, and a record is its fields.
template <bool kReads>
class Archive {
 public:
  explicit Archive(std::string& out)
    requires(!kReads)
      : out_(&out), in_({}) {}
  explicit Archive(std::string_view in)
    requires(kReads)
      : in_(in) {}

  static constexpr bool reads() { return kReads; }

  template <typename... Items>
  void operator()(Items&... items) {
    (Item(items), ...);
  }

 private:
  template <typename T>
  void Item(T& item) {
    if constexpr (!std::is_integral_v<T> && !std::is_enum_v<T>) {
      Fields(*this, item);
    } else if constexpr (kReads) {
      item = static_cast<T>(in_.Signed());
    } else {
      AppendSigned(static_cast<int64_t>(item), *out_);
    }
  }

  void Item(std::string& text) {
    if constexpr (kReads) {
      text = in_.Sized();
    } else {
      AppendSized(text, *out_);
    }
  }

  template <typename First, typename Second>
  void Item(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <typename T>
  void Item(std::optional<T>& item) {
    bool present = item.has_value();
    Item(present);
    if (present && kReads) item = T{};
    if (present) Item(*item);
  }

  template <typename T>
  void Item(std::vector<T>& items) {
    Items<T>(items);
  }

  template <typename T>
  void Item(std::set<T>& items) {
    Items<T>(items);
  }

  template <typename Key, typename T>
  void Item(std::map<Key, T>& items) {
    Items<std::pair<Key, T>>(items);
  }

  template <typename T, typename Container>
  void Items(Container& items) {
    size_t size = items.size();
    Item(size);
    if constexpr (kReads) {
      for (items.clear(); size > 0; --size) {
        T item{};
        Item(item);
        items.insert(items.end(), std::move(item));
      }
    } else {
      for (T item : items) Item(item);
    }
  }

  std::string* out_ = nullptr;
  ByteReader in_;
};

template <typename T>
std::string Pack(const T& record) {
  std::string bytes;
  Archive<false> archive(bytes);
  archive(const_cast<T&>(record));  // Writing changes nothing.
  return bytes;
}

// Throws a corruption Failure if the bytes end early.
template <typename T>
T Unpack(std::string_view bytes) {
  T record{};
  Archive<true> archive(bytes);
  archive(record);
  return record;
}

// Stores a field through a codec of its own.
template <typename T>
void AsBytes(auto& archive, T& item, void (*append)(const T&, std::string&), T (*read)(ByteReader&)) {
  std::string bytes;
  if (!archive.reads()) append(item, bytes);
  archive(bytes);
  if (ByteReader reader(bytes); archive.reads()) item = read(reader);
}

}  // namespace viewkeeper
