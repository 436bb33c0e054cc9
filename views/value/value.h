#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "views/base/arena.h"
#include "views/base/error.h"

namespace viewkeeper {

// One SQL value in 16 bytes. It knows how it is held, not its SQL type, and does not own its bytes: they lie in an
// Arena or in a stored row.
//
//   kInt      boolean (0 or 1), the integers, an enum (its label's index), date (days from 1970),
//             time (µs from midnight), timestamp and timestamptz (µs from 2000, the only epoch from which
//             PostgreSQL's range fits). Infinite dates and timestamps are the int64 limits.
//   kFloat    real (widened exactly) and double precision
//   kDecimal  a numeric whose digits fit an int64, which always takes this form
//   kBytes    text of every kind, json, bytea, and the packed forms of all other values
class Value {
 public:
  // As wide as the room that is left, since a Value with padding is copied in two overlapping moves, which stalls.
  enum class Kind : uint32_t {
    kNull,
    kInt,
    kFloat,
    kDecimal,
    kBytes,
    kError,      // Could not be computed or was never sent. Only in stored rows: reading it raises the error.
    kUnchanged,  // A TOAST placeholder. Only in incoming changes.
  };

  constexpr Value() = default;  // NULL
  static constexpr Value Int(int64_t number) { return {Kind::kInt, number, 0}; }
  static constexpr Value Bool(bool truth) { return Int(truth ? 1 : 0); }
  static constexpr Value Float(double number) { return {Kind::kFloat, std::bit_cast<int64_t>(number), 0}; }
  static constexpr Value Decimal(int64_t unscaled, uint32_t scale) { return {Kind::kDecimal, unscaled, scale}; }
  static Value Bytes(std::string_view bytes) { return {Kind::kBytes, bytes}; }
  static constexpr Value Unchanged() { return {Kind::kUnchanged, 0, 0}; }
  // Keeps the error's SQLSTATE and message.
  static Value Failed(const Error& error, Arena& arena);
  static Value FailedFromBytes(std::string_view bytes) { return {Kind::kError, bytes}; }

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_error() const { return kind_ == Kind::kError; }
  bool is_true() const { return kind_ == Kind::kInt && word_ != 0; }
  bool has_bytes() const { return kind_ == Kind::kBytes || kind_ == Kind::kError; }

  int64_t as_int() const { return word_; }
  double as_float() const { return std::bit_cast<double>(word_); }
  int64_t unscaled() const { return word_; }
  uint32_t scale() const { return size_; }
  std::string_view bytes() const { return {std::bit_cast<const char*>(word_), size_}; }
  size_t byte_count() const { return has_bytes() ? size_ : 0; }
  Error error() const;  // Requires: is_error().

  // The same value with its bytes, if any, in `arena`.
  Value CopyTo(Arena& arena) const { return has_bytes() ? Value(kind_, arena.Copy(bytes())) : *this; }

  // Stricter than SQL's equality: 1.0 and 1.00 differ, and NULL is identical to NULL.
  bool IdenticalTo(Value other) const {
    if (kind_ != other.kind_ || size_ != other.size_) return false;
    return has_bytes() ? bytes() == other.bytes() : word_ == other.word_;
  }

 private:
  constexpr Value(Kind kind, int64_t word, uint32_t size) : word_(word), size_(size), kind_(kind) {}
  Value(Kind kind, std::string_view bytes)
      : Value(kind, std::bit_cast<int64_t>(bytes.data()), static_cast<uint32_t>(bytes.size())) {}

  int64_t word_ = 0;
  uint32_t size_ = 0;
  Kind kind_ = Kind::kNull;
};

using RowView = std::span<const Value>;

}  // namespace viewkeeper
