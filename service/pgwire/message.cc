#include "service/pgwire/message.h"

#include "service/session/sql_session.h"

namespace viewkeeper::pgwire {

size_t BodySize(std::string_view bytes) {
  const int64_t length = ReadBigEndian(bytes.substr(0, kLengthBytes));
  if (length < int64_t{kLengthBytes}) Throw(sqlstate::kProtocolViolation, "invalid message length");
  return length - kLengthBytes;
}

void MessageReader::Malformed() { Throw(sqlstate::kProtocolViolation, "invalid message format"); }

void AppendReport(Severity severity, const Error& error, std::string& out) {
  constexpr std::string_view kNames[] = {"WARNING", "ERROR", "FATAL"};
  const auto field = [&](char code, std::string_view text) {
    if (text.empty()) return;
    out.push_back(code);
    AppendString(text, out);
  };
  AppendMessage(severity == Severity::kWarning ? 'N' : 'E', out, [&] {
    field('S', kNames[static_cast<size_t>(severity)]);
    field('V', kNames[static_cast<size_t>(severity)]);
    field('C', error.sqlstate);
    field('M', error.message);
    field('H', error.hint);
    if (const std::optional<uint32_t> position = ErrorPosition(error)) {
      field('P', std::to_string(*position));
    } else {
      field('W', error.place);
    }
    out.push_back('\0');
  });
}

}  // namespace viewkeeper::pgwire
