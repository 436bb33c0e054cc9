#include "views/sql/statement.h"

#include <absl/cleanup/cleanup.h>
#include <pg_query.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <new>

#include "views/sql/diagnostics.h"

namespace viewkeeper::sql {
namespace {

// The parser reports errors by character, counting from 1.
int ByteOffset(std::string_view text, int character) {
  size_t at = 0;
  for (; at < text.size(); ++at) {
    if (!U8_IS_TRAIL(text[at]) && --character <= 0) break;
  }
  return static_cast<int>(at);
}

}  // namespace

Statement::Statement(StatementText source) : source_(std::move(source)) {
  PgQueryProtobufParseResult result{};
  RunOnLibraryThread([&] { result = pg_query_parse_protobuf(source_.text.c_str()); });
  const absl::Cleanup free_result = [&] { pg_query_free_protobuf_parse_result(result); };
  if (result.error != nullptr) {
    // An unclosed quote makes the parser repeat the rest of the file.
    const std::string_view message = result.error->message;
    Site{this, ByteOffset(source_.text, result.error->cursorpos)}.Fail(
        sqlstate::kSyntaxError, std::string(message.substr(0, message.find('\n'))),
        "look for a misspelt keyword, or a missing comma, parenthesis, quote or semicolon, at or just before it");
  }
  tree_.reset(pg_query__parse_result__unpack(nullptr, result.parse_tree.len,
                                             reinterpret_cast<const uint8_t*>(result.parse_tree.data)));
  if (tree_ == nullptr) throw std::bad_alloc();
  if (tree_->n_stmts != 1) {
    Site{this}.Fail(sqlstate::kSyntaxError, "cannot tell where this statement ends",
                    "quote any names that are keywords");
  }
}

void Statement::FreeTree::operator()(PgQuery__ParseResult* tree) const {
  pg_query__parse_result__free_unpacked(tree, nullptr);
}

Position Statement::PositionOf(int location) const {
  return source_.start.After(std::string_view(source_.text).substr(0, static_cast<size_t>(std::max(location, 0))));
}

Error Site::Blame(std::string_view code, std::string message, std::string hint) const {
  return {.sqlstate = std::string(code), .message = std::move(message), .hint = std::move(hint), .place = Place()};
}

void Site::Fail(std::string_view code, std::string message, std::string hint) const {
  Throw(Blame(code, std::move(message), std::move(hint)));
}

void Site::Refuse(std::string_view what, std::string hint) const {
  Fail(sqlstate::kNotSupported, fmt::format("{} is not supported", what), std::move(hint));
}

}  // namespace viewkeeper::sql
