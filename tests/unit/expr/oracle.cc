#include "tests/unit/expr/oracle.h"

#include <libpq-fe.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <memory>

#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

using Connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using Answer = std::unique_ptr<PGresult, decltype(&PQclear)>;

Answer Execute(const Connection& connection, const std::string& sql) {
  return {PQexec(connection.get(), sql.c_str()), PQclear};
}

class Database {
 public:
  explicit Database(const char* url) : admin_(PQconnectdb(url), PQfinish) {
    Require(admin_, "CREATE DATABASE " + name_ + " TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C.UTF-8'");
    const char* keys[] = {"dbname", "dbname", "client_encoding", nullptr};
    const char* values[] = {url, name_.c_str(), "UTF8", nullptr};
    session_.reset(PQconnectdbParams(keys, values, 1));
    Require(session_, "CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy'); SET jit = off");
  }

  ~Database() {
    session_.reset();
    Execute(admin_, "DROP DATABASE " + name_);
  }

  Answer Run(const std::string& sql) const { return Execute(session_, sql); }

  int version() const { return PQserverVersion(session_.get()); }

  const std::string& TypeName(Oid oid) {
    std::string& name = type_names_[oid];
    if (name.empty()) name = PQgetvalue(Run(fmt::format("SELECT format_type({}, NULL)", oid)).get(), 0, 0);
    return name;
  }

 private:
  static void Require(const Connection& connection, const std::string& sql) {
    const std::string before = PQerrorMessage(connection.get());
    if (PQresultStatus(Execute(connection, sql).get()) == PGRES_COMMAND_OK) return;
    throw std::runtime_error(sql + ": " + before + PQerrorMessage(connection.get()));
  }

  std::string name_ = fmt::format("viewkeeper_expr_{}", getpid());
  Connection admin_;
  Connection session_{nullptr, PQfinish};
  std::map<Oid, std::string> type_names_;
};

Database& TheDatabase() {
  const char* url = std::getenv("VIEWKEEPER_TEST_POSTGRES");
  if (url == nullptr)
    throw std::runtime_error("set VIEWKEEPER_TEST_POSTGRES to the URL of a PostgreSQL 15, or use tests/run");
  static Database database(url);
  return database;
}

// 15.18 gets these wrong, and 15.20 does not: right() overflows, and the operators take an undefined variable for null.
bool MeetsFaultOfOldServer(std::string_view sql) {
  const auto has = [&](std::string_view part) { return sql.find(part) != std::string_view::npos; };
  return TheDatabase().version() < 150020 &&
         ((has("\"right\"(") && has("'-2147483648'")) || (has("$x") && (has(" @? ") || has(" @@ "))));
}

}  // namespace

std::string Sample::Sql() const {
  std::string sql = text ? "'" : "NULL";
  for (const char c : text.value_or("")) sql.append(c == '\'' ? 2 : 1, c);
  if (text) sql += "'";
  if (type.Is(TypeId::kUnknown)) return sql;
  const bool unsized = type.id == TypeId::kBpchar && type.precision < 0;  // Which `character` is not.
  return sql + "::" + (unsized ? (type.is_array ? "bpchar[]" : "bpchar") : type.Name());
}

void Oracle::SetUp() { UseTimeZone("UTC"); }

void Oracle::UseTimeZone(const std::string& name) {
  TheDatabase().Run("SET TIME ZONE '" + name + "'");
  resolver_ = Resolver(Conventions::Make(name, "").OrThrow());
}

std::string Oracle::Ask(const std::string& sql) {
  const Answer answer = TheDatabase().Run(sql);
  if (PQresultStatus(answer.get()) != PGRES_TUPLES_OK) {
    const char* code = PQresultErrorField(answer.get(), PG_DIAG_SQLSTATE);
    if (code == nullptr) throw std::runtime_error("the connection to PostgreSQL was lost at: " + sql);
    return std::string("error ") + code;
  }
  std::string text;
  for (int column = 0; column < PQnfields(answer.get()); ++column)
    text += TheDatabase().TypeName(PQftype(answer.get(), column)) + ":";
  for (int row = 0; row < PQntuples(answer.get()); ++row) {
    for (int column = 0; column < PQnfields(answer.get()); ++column) {
      text += PQgetisnull(answer.get(), row, column) != 0 ? " NULL"
                                                          : fmt::format(" <{}>", PQgetvalue(answer.get(), row, column));
    }
  }
  return text;
}

std::string Oracle::Render(const std::vector<Type>& types, const std::vector<std::vector<Value>>& rows) const {
  std::string text;
  for (const Type& type : types) text += type.WithoutModifiers().Name() + ":";
  for (const std::vector<Value>& row : rows) {
    for (size_t column = 0; column < types.size(); ++column) {
      text += row[column].is_null() ? " NULL" : " <";
      if (row[column].is_null()) continue;
      AppendText(types[column], row[column], resolver_.conventions(), text);
      text += ">";
    }
  }
  return text;
}

bool Oracle::Agree(const std::string& sql, absl::FunctionRef<std::string()> compute) {
  if (MeetsFaultOfOldServer(sql)) return false;
  const Result<std::string> ours = Catch(compute);
  arena_.Reset();
  if (!ours.ok() &&
      (ours.error().sqlstate == sqlstate::kNotSupported || ours.error().sqlstate == sqlstate::kLimitExceeded)) {
    return false;
  }
  const std::string actual = ours.ok() ? *ours : "error " + ours.error().sqlstate;
  const std::string expected = Ask(sql);
  if (actual != expected) {
    ADD_FAILURE() << "[" << resolver_.conventions().time_zone_name() << "] " << sql
                  << "\n  PostgreSQL: " << expected.substr(0, 300) << "\n  viewkeeper: " << actual.substr(0, 300)
                  << (ours.ok() ? "" : " " + ours.error().message);
  }
  return ours.ok() && actual == expected;
}

bool Oracle::AgreeOn(const std::string& sql, const Samples& samples,
                     absl::FunctionRef<ExprPtr(std::vector<ExprPtr>)> build) {
  return Agree("SELECT " + sql, [&] {
    const ExprPtr expr = build(Load(samples));
    EvalContext context = Context();
    return Render({expr->type}, {{Evaluate(*expr, context)}});
  });
}

std::vector<ExprPtr> Oracle::Load(const Samples& samples) {
  frame_.clear();
  std::vector<ExprPtr> columns;
  for (const Sample& sample : samples) {
    frame_.push_back(sample.text ? ParseText(sample.type, *sample.text, resolver_.conventions(), arena_) : Value());
    columns.push_back(sample.type.Is(TypeId::kUnknown) ? MakeConstant({}, frame_.back())
                                                       : MakeColumn(sample.type, columns.size()));
  }
  return columns;
}

}  // namespace viewkeeper
