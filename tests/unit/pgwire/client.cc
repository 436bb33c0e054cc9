#include "tests/unit/pgwire/client.h"

#include <absl/strings/escaping.h>

namespace viewkeeper::pgwire {

Client::Client(Site& site, bool is_surplus)
    : connection_(
          site, [wakes = wakes_] { wakes->release(); }, is_surplus) {}

std::string Client::Turn(const std::string& bytes) {
  input_ += bytes;
  std::string output;
  step = connection_.Turn(input_, output);
  input_.erase(0, step.consumed);
  return output;
}

void Client::AwaitWake() {
  if (!wakes_->try_acquire_for(std::chrono::minutes(1))) throw std::runtime_error("the server has fallen silent");
}

std::string Client::Send(const std::string& bytes, int ready_count) {
  input_ += bytes;
  std::string told;
  while (true) {
    const std::string output = Turn();
    for (std::string_view rest = output; !rest.empty();) {
      const size_t size = BodySize(rest.substr(1));
      const std::string words = Tell(rest[0], rest.substr(kHeadBytes, size));
      if (!words.empty()) told += (told.empty() ? "" : " ") + words;
      ready_count -= rest[0] == 'Z' ? 1 : 0;
      rest.remove_prefix(kHeadBytes + size);
    }
    if (step.then == Protocol::Then::kClose) return told + " closed";
    if (step.then == Protocol::Then::kAgain) continue;
    if (ready_count <= 0) return told;
    AwaitWake();
  }
}

std::string Client::Tell(char type, std::string_view body) {
  MessageReader reader(body);
  std::string details;
  const auto add = [&](std::string_view text) { details.append(details.empty() ? "" : ",").append(text); };
  if (type == 'K') cancel_key = body;
  if (type == 'Z') add(body);
  if (type == 'C') add(reader.String());
  if (type == 'R') add(std::to_string(reader.Int32()));
  if (type == 'v') add(absl::CEscape(std::string(body)));
  if (type == 'S') {
    if (reader.String() != "application_name") return "";
    add(reader.String());
  }
  if (type == 'E' || type == 'N') {
    for (char code = reader.Byte(); code != 0; code = reader.Byte()) {
      const std::string_view text = reader.String();
      if (code == 'C' || code == 'P' || (code == 'V' && text == "FATAL")) add(text);
    }
  }
  for (int left = type == 't' || type == 'T' || type == 'D' ? reader.Count() : 0; left > 0; --left) {
    if (type == 't') add(std::to_string(reader.Int32()));
    if (type == 'D') add(absl::CHexEscape(std::string(reader.Field().value_or("NULL"))));
    if (type != 'T') continue;
    const std::string_view name = reader.String();
    const std::string_view column = reader.Take(18);
    add(fmt::format("{}:{}{}", name, ReadBigEndian(column.substr(6, 4)), column.back() == 1 ? "b" : ""));
  }
  return details.empty() ? std::string(1, type) : fmt::format("{}({})", type, details);
}

}  // namespace viewkeeper::pgwire
