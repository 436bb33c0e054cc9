#include "service/session/statement_finder.h"

#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

// As PostgreSQL types a literal.
Oid OidOf(const sql::Literal& literal) {
  if (literal.is_text) return 0;
  return PgTypeOf(Type::Of(literal.number > INT32_MAX ? TypeId::kInt8 : TypeId::kInt4)).oid;
}

}  // namespace

StatementPtr StatementFinder::Find(std::string_view text, std::span<const Oid> declared, const Dialect& dialect,
                                   bool may_compile) {
  service_.MakeKey(text, declared, dialect, snapshot, key_);
  StatementPtr statement = service_.cache.Find(key_).value_or(nullptr);
  if (statement || !may_compile) return statement;
  statement = service_.Compile(text, declared, dialect, snapshot);
  service_.cache.Add(key_, statement);
  return statement;
}

// Where the general form fails, the statement is compiled as it was written. That also gives errors their true places.
StatementPtr StatementFinder::FindSimple(std::string_view text, const Dialect& dialect, bool may_compile) {
  if (sql::ExtractLiterals(text, general_, literals_)) {
    declared_.clear();
    for (const sql::Literal& literal : literals_) declared_.push_back(OidOf(literal));
    service_.MakeKey(general_, declared_, dialect, snapshot, key_);
    std::optional<StatementPtr> general = service_.cache.Find(key_);
    if (!general && may_compile) {
      const Result<StatementPtr> compiled =
          Catch([&] { return service_.Compile(general_, declared_, dialect, snapshot); });
      general = compiled.ok() ? *compiled : nullptr;
      service_.cache.Add(key_, *general);
    }
    if (general && *general && ReadLiterals(**general, dialect)) return std::move(*general);
  }
  values_.clear();
  return Find(text, {}, dialect, may_compile);
}

bool StatementFinder::ReadLiterals(const CompiledStatement& statement, const Dialect& dialect) {
  arena_.Reset();
  values_.clear();
  const auto read = [&] {
    for (const sql::Literal& literal : literals_) {
      const Type& type = statement.shape.parameters[values_.size()].type;
      values_.push_back(literal.is_text ? ParseText(type, literal.text, dialect.conventions, arena_)
                                        : Value::Int(literal.number));
    }
  };
  return Catch(read).ok();
}

}  // namespace viewkeeper
