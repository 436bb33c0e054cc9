#pragma once

#include <fmt/core.h>

#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "views/base/sqlstate.h"

namespace viewkeeper {

struct Error {
  std::string sqlstate;
  std::string message;
  std::string hint;   // What to do next.
  std::string place;  // "file:line:column", "topic T partition P offset O", or empty.

  Error WithHint(std::string text) &&;
  // Keeps a place that is already set, since the innermost one is the most exact.
  Error At(std::string text) &&;
  // "place: message", then "hint: ..." on a line of its own.
  std::string ToString() const;
};

template <typename... Args>
Error MakeError(std::string_view code, fmt::format_string<Args...> format, Args&&... args) {
  return Error{.sqlstate = std::string(code), .message = fmt::format(format, std::forward<Args>(args)...)};
}

// Carries an Error up through deep recursion: binding, evaluating, decoding. Entry points that return a
// Status or a Result never let one out.
class Failure : public std::exception {
 public:
  explicit Failure(Error error) : error_(std::move(error)) {}
  const Error& error() const { return error_; }
  const char* what() const noexcept override { return error_.message.c_str(); }

 private:
  Error error_;
};

[[noreturn]] void Throw(Error error);

template <typename... Args>
[[noreturn]] void Throw(std::string_view code, fmt::format_string<Args...> format, Args&&... args) {
  Throw(MakeError(code, format, std::forward<Args>(args)...));
}

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error) : error_(std::make_shared<const Error>(std::move(error))) {}

  bool ok() const { return error_ == nullptr; }
  const Error& error() const { return *error_; }  // Requires: !ok().
  void OrThrow() const {
    if (!ok()) Throw(*error_);
  }

 private:
  std::shared_ptr<const Error> error_;
};

template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  const Error& error() const { return std::get<1>(state_); }  // Requires: !ok().
  T& operator*() { return std::get<0>(state_); }              // Requires: ok().
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  T OrThrow() && {
    if (!ok()) Throw(error());
    return std::move(**this);
  }

 private:
  std::variant<T, Error> state_;
};

// Runs `body` and turns a Failure into a Status, or into a Result if `body` returns something.
template <typename Body, typename T = std::invoke_result_t<Body>>
std::conditional_t<std::is_void_v<T>, Status, Result<T>> Catch(Body&& body) {
  try {
    if constexpr (std::is_void_v<T>) {
      body();
      return Status();
    } else {
      return body();
    }
  } catch (const Failure& failure) {
    return failure.error();
  }
}

}  // namespace viewkeeper

// Returns the error of a failed Status or Result from the enclosing function.
#define RETURN_IF_ERROR(expression)                                              \
  do {                                                                           \
    if (auto&& outcome_ = (expression); !outcome_.ok()) return outcome_.error(); \
  } while (false)
