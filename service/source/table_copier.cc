#include "service/source/table_copier.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "service/source/binary_column.h"
#include "service/source/drift.h"
#include "views/value/row_codec.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

// Whether the key and the group both rise with the rows' place on disk, as far as ANALYZE has seen.
constexpr const char* kIsCorrelated = R"(
  SELECT count(DISTINCT attname) = 2 AND min(correlation) > 0.9 FROM pg_stats
  WHERE schemaname = $1 AND tablename = $2 AND attname IN ($3, $4))";

// The store takes rows fastest group by group, and the source gives them fastest by key, for which it has an index.
// Where ids rise with time, the one order is close to the other.
bool NeedsGroupOrder(Postgres& source, const TableLayout& table) {
  if (table.group.empty() || table.group[0] == table.key[0]) return false;
  return source.QueryValue(kIsCorrelated, {table.schema, table.name, table.columns[table.key[0]].name,
                                           table.columns[table.group[0]].name}) != "t";
}

}  // namespace

TableCopier::TableCopier(Postgres& source, Schema schema, LoadBookmark start, const ChangeHeader& header,
                         size_t queue_bytes)
    : source_(source),
      schema_(std::move(schema)),
      header_(header),
      place_(std::move(start)),
      parcels_(schema_.tables(), queue_bytes),
      thread_([this] { Run(); }) {}

TableCopier::~TableCopier() {
  parcels_.Close();
  source_.Cancel();
  thread_.join();
}

LoadBookmark TableCopier::TakeBookmark() {
  const std::lock_guard lock(mutex_);
  LoadBookmark bookmark = std::move(bookmarks_.front());
  bookmarks_.pop_front();
  return bookmark;
}

void TableCopier::Run() {
  parcel_ = parcels_.Acquire();
  if (!parcel_) return;
  const Status status = Catch([&] {
    for (; place_.table < schema_.tables().size(); ++place_.table) {
      CopyTable(schema_.tables()[place_.table]);
      place_.last_row.clear();
    }
  });
  if (!parcel_) return;
  if (!status.ok()) parcel_->fault = status.error();
  parcel_->is_last = true;
  Send();
}

void TableCopier::Send() {
  {
    const std::lock_guard lock(mutex_);
    bookmarks_.push_back(place_);
  }
  parcels_.Push(std::move(parcel_));
}

std::string TableCopier::SelectFor(const TableLayout& table, const std::vector<uint32_t>& order) const {
  Names columns;
  for (const Field& column : table.columns) columns.push_back(BinaryColumnSql(column));
  const std::string ordering = ColumnList(ColumnNames(table, order), "t");
  std::string condition = "true";
  if (!place_.last_row.empty()) {
    std::vector<Value> values;
    DecodeRow(place_.last_row, values);
    Names literals;
    for (size_t i = 0; i < order.size(); ++i) {
      std::string text;
      if (!values[i].is_null())
        AppendText(table.columns[order[i]].type, values[i], schema_.catalog().conventions, text);
      literals.push_back(values[i].is_null() ? "NULL" : QuoteLiteral(text));
    }
    // A group may be NULL, and then compares with nothing. To load a row twice does no harm.
    condition = fmt::format("(({}) > ({})){}", ordering, absl::StrJoin(literals, ", "),
                            place_.is_in_group_order ? " IS NOT FALSE" : "");
  }
  return fmt::format("SELECT {} FROM {} t WHERE {} ORDER BY {}", absl::StrJoin(columns, ", "), NameOf(table).Quoted(),
                     condition, ordering);
}

void TableCopier::CopyTable(const TableLayout& table) {
  if (place_.last_row.empty()) place_.is_in_group_order = NeedsGroupOrder(source_, table);
  std::vector<uint32_t> order = place_.is_in_group_order ? table.group : std::vector<uint32_t>();
  order.insert(order.end(), table.key.begin(), table.key.end());
  const Conventions& conventions = schema_.catalog().conventions;
  std::vector<Value> row(table.columns.size());
  Arena arena;
  ChangeHeader header = header_;
  const auto add_row = [&](Postgres::BinaryRow fields) {
    arena.Reset();
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = fields[i] ? ReadBinaryColumn(table.columns[i].type, *fields[i], conventions, arena) : Value();
    }
    ChangeBatch& batch = parcel_->batch;
    if (batch.origins().empty()) header.origin = batch.AddOrigin("", 0, "", "");
    batch.Add(header, place_.table, row);
    if (batch.bytes() < Parcel::kFullBytes) return;
    place_.last_row.clear();
    for (const uint32_t column : order) AppendValue(row[column], place_.last_row);
    Send();
    parcel_ = parcels_.Acquire();
    if (!parcel_) Throw(sqlstate::kWrongState, "the load was abandoned");
  };
  const Status status = Catch([&] { source_.Copy(SelectFor(table, order), add_row); });
  if (!status.ok()) Throw(Error(status.error()).At("table " + table.QualifiedName()));
}

}  // namespace viewkeeper
