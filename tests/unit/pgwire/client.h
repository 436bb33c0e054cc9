#pragma once

#include <semaphore>
#include <string>
#include <vector>

#include "service/pgwire/connection.h"

namespace viewkeeper::pgwire {

inline std::string Int16(int number) { return {static_cast<char>(number >> 8), static_cast<char>(number)}; }
inline std::string Int32(int64_t number) { return Int16(static_cast<int>(number >> 16)) + Int16(number & UINT16_MAX); }
inline std::string String(const std::string& text) { return text + '\0'; }
inline std::string Untyped(const std::string& body) { return Int32(std::ssize(body) + 4) + body; }
inline std::string Message(char type, const std::string& body = "") { return type + Untyped(body); }

inline std::string Startup(const std::vector<std::string>& more = {}, int version = 3 << 16) {
  std::string body = Int32(version) + String("user") + String("ann") + String("database") + String("viewkeeper");
  for (const std::string& text : more) body += String(text);
  return Untyped(body + '\0');
}
inline std::string Query(const std::string& sql) { return Message('Q', String(sql)); }
inline std::string Parse(const std::string& name, const std::string& sql) {
  return Message('P', String(name) + String(sql) + Int16(0));
}
inline std::string Bind(const std::string& portal, const std::string& statement,
                        const std::vector<std::string>& values = {}, const std::vector<int>& result_formats = {}) {
  std::string body = String(portal) + String(statement) + Int16(0) + Int16(static_cast<int>(values.size()));
  for (const std::string& value : values) body += Int32(std::ssize(value)) + value;
  body += Int16(static_cast<int>(result_formats.size()));
  for (const int format : result_formats) body += Int16(format);
  return Message('B', body);
}
inline std::string Describe(char kind, const std::string& name) { return Message('D', kind + String(name)); }
inline std::string Close(char kind, const std::string& name) { return Message('C', kind + String(name)); }
inline std::string Execute(const std::string& portal, int rows = 0) {
  return Message('E', String(portal) + Int32(rows));
}
inline std::string Sync() { return Message('S'); }

// Gives a connection its turns as the listener does, and tells its answers in a few words each.
class Client {
 public:
  explicit Client(Site& site, bool is_surplus = false);

  // Returns the answers, after waiting for `ready_count` ReadyForQuery messages or for the connection to close.
  std::string Send(const std::string& bytes, int ready_count = 1);
  // One turn, with its output as it is.
  std::string Turn(const std::string& bytes = "");
  void AwaitWake();

  Protocol::Step step;
  std::string cancel_key;

 private:
  std::string Tell(char type, std::string_view body);

  std::shared_ptr<std::counting_semaphore<>> wakes_ = std::make_shared<std::counting_semaphore<>>(0);
  Connection connection_;
  std::string input_;
};

}  // namespace viewkeeper::pgwire
