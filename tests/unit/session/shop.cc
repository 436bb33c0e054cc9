#include "tests/unit/session/shop.h"

#include <gtest/gtest.h>

#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

constexpr const char* kSchema = R"(
CREATE TYPE size AS ENUM ('small', 'large');
CREATE TABLE orders (id integer PRIMARY KEY, client integer, status varchar(10) NOT NULL, parcels integer NOT NULL);
CREATE TABLE clients (id integer PRIMARY KEY, name text NOT NULL, divisor integer NOT NULL, code text);
CREATE FUNCTION twice(n integer) RETURNS integer RETURN 2 * n;

CREATE MATERIALIZED VIEW sales AS
SELECT id, client, status, parcels, (parcels * 1.5)::numeric(8, 2) AS total, 'order ' || id AS note,
       (CASE WHEN parcels > 1 THEN 'large' ELSE 'small' END)::size AS size
FROM orders;
CREATE UNIQUE INDEX ON sales (id);
CREATE INDEX by_status ON sales (status, total DESC);
CREATE INDEX by_client ON sales (client);

CREATE MATERIALIZED VIEW people AS SELECT id, name FROM clients;
CREATE MATERIALIZED VIEW counts AS SELECT status, parcels, count(*) AS n FROM orders GROUP BY status, parcels;
CREATE MATERIALIZED VIEW statuses AS SELECT status FROM orders;
CREATE MATERIALIZED VIEW shares AS SELECT id, name, 100 / divisor AS share FROM clients;
CREATE INDEX by_name ON shares (name);
CREATE MATERIALIZED VIEW codes AS SELECT code, name FROM clients;
CREATE UNIQUE INDEX ON codes (code);
CREATE VIEW open_sales AS SELECT id FROM sales WHERE status = 'OPEN';
)";

class TextRows : public RowSink {
 public:
  TextRows(const StatementShape& shape, const Conventions& conventions) : conventions_(conventions) {
    for (const ResultColumn& column : shape.columns) types_.push_back(column.type);
  }

  bool Row(RowView row) override {
    if (rows_++ > 0) text += "; ";
    for (size_t i = 0; i < row.size(); ++i) {
      if (i > 0) text += '|';
      if (!row[i].is_null()) AppendText(types_[i], row[i], conventions_, text);
    }
    return true;
  }

  std::string text;

 private:
  std::vector<Type> types_;
  Conventions conventions_;
  size_t rows_ = 0;
};

}  // namespace

// id  client  status  parcels       id  name  divisor  code
//  1       1  OPEN          1        1  ann         4  a
//  2       2  SENT          2        2  joão        0  b
//  3    NULL  OPEN          3        3  zoe         5  b
//  4       1  SENT          0
//  5       2  OPEN          1
//  6    NULL  SENT          2 ...
ServedShop::ServedShop(int orders, SqlOptions options) {
  replica_.Start(Schema::Compile({{"shop.sql", kSchema}}, {}).OrThrow(), {.assume_complete = true});
  for (int id = 1; id <= orders; ++id) {
    Insert("orders", fmt::format(R"({{"id": {}, "client": {}, "status": "{}", "parcels": {}}})", id,
                                 id % 3 == 0 ? "null" : std::to_string(id % 3), id % 2 == 1 ? "OPEN" : "SENT", id % 4));
  }
  Insert("clients", R"({"id": 1, "name": "ann", "divisor": 4, "code": "a"})");
  Insert("clients", R"({"id": 2, "name": "joão", "divisor": 0, "code": "b"})");
  Insert("clients", R"({"id": 3, "name": "zoe", "divisor": 5, "code": "b"})");
  Commit();
  service_ = SqlService::Open(replica_.engine(), monitor_, std::move(options)).OrThrow();
}

void ServedShop::Insert(const std::string& table, const std::string& json) {
  const auto position = static_cast<uint64_t>(++events_);
  replica_.Add({.table = table, .after = json, .time_us = events_, .transaction = position, .lsn = position}, 0,
               events_);
}

void ServedShop::Commit() {
  replica_.Apply();
  replica_.engine().Commit().OrThrow();
}

std::string Client::Outcome(absl::FunctionRef<std::string()> body) {
  const Result<std::string> outcome = Catch(body);
  if (outcome.ok()) return *outcome;
  error_ = outcome.error();
  return "!" + error_.sqlstate;
}

std::string Client::Rows(const std::string& portal, uint64_t rows_max) {
  const StatementShape shape = *session_.DescribePortal(portal).OrThrow();
  TextRows rows(shape, session_.conventions());
  const Completion completion = session_.Execute(portal, rows_max, rows).OrThrow();
  return !shape.returns_rows ? completion.tag : completion.suspended ? rows.text + " ..." : rows.text;
}

std::string Client::Execute(const std::string& portal, uint64_t rows_max) {
  return Outcome([&] { return Rows(portal, rows_max); });
}

std::string Client::Query(const std::string& sql) {
  std::string outcome = Outcome([&] {
    std::string last;
    for (const StatementText& statement : session_.Split(sql).OrThrow()) {
      session_.BindSimple(statement).OrThrow();
      last = Rows("", 0);
    }
    return last;
  });
  session_.Sync();
  return outcome;
}

std::string Client::Query(const std::string& sql, const std::vector<const char*>& parameters) {
  std::string outcome = Outcome([&] {
    session_.Prepare("", sql, {}).OrThrow();
    const StatementShape& shape = *session_.DescribeStatement("").OrThrow();
    Arena arena;
    std::vector<Value> values;
    for (const char* text : parameters) {
      const Type& type = shape.parameters.at(values.size()).type;
      values.push_back(text == nullptr ? Value() : ParseText(type, text, session_.conventions(), arena));
    }
    session_.Bind("", "", values).OrThrow();
    return Rows("", 0);
  });
  session_.Sync();
  return outcome;
}

void ExpectOutcomes(Client& client, const std::vector<Case>& cases) {
  for (const auto& [sql, outcome] : cases) {
    const std::string got = client.Query(sql);
    EXPECT_EQ(got, outcome) << sql.substr(0, 300) << "\n" << (got.starts_with('!') ? client.error().ToString() : "");
  }
}

}  // namespace viewkeeper
