#pragma once

#include <protobuf-c/protobuf-c.h>

#include <cstring>

namespace viewkeeper::sql {

// What lies at one of the offsets that a message's descriptor gives.
template <typename T>
T FieldAt(const ProtobufCMessage& message, size_t offset) {
  T value;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): where T is a pointer, the pointer is what is copied.
  std::memcpy(static_cast<void*>(&value), reinterpret_cast<const char*>(&message) + offset, sizeof(T));
  return value;
}

}  // namespace viewkeeper::sql
