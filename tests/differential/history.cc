#include "tests/differential/history.h"

#include <algorithm>
#include <map>

namespace viewkeeper::differential {
namespace {

constexpr size_t kRounds = 10;
constexpr size_t kIds = 7;  // Few, so that keys collide and joins match.
constexpr size_t kCrowd = 14;
constexpr size_t kPaddingBytes = 700;
constexpr int64_t kMinuteUs = 60'000'000;

class Historian {
 public:
  Historian(Dice& dice, const Tables& tables) : dice_(dice), tables_(tables), rows_(tables.size()) {}

  std::vector<Round> Write() {
    std::vector<Round> rounds = {Close()};
    const bool crowds = dice_.Percent(70);
    for (size_t round = 1; round < kRounds; ++round) {
      poisoning_ = round + 1 < kRounds && dice_.Percent(40);
      const size_t changes = round == 1 ? 40 : dice_.Among(std::vector<size_t>{0, 1, 2, 4, 8, 25});
      for (size_t i = 0; i < changes; ++i) round == 1 ? Insert(i % tables_.size()) : Change();
      if (crowds && (round == 2 || round == 5)) {
        for (size_t table = 1; table < tables_.size(); ++table) Crowd(table, dice_.Percent(50) ? kCrowd : 0);
      }
      if (!poisoning_) Cure();
      clock_us_ += kMinuteUs * dice_.Among(std::vector<int64_t>{0, 1, 90, 120, 420, 840, 1440, 2880, -600});
      rounds.push_back(Close());
    }
    return rounds;
  }

 private:
  Round Close() {
    Round round{.events = std::move(events_), .clock_us = clock_us_};
    events_.clear();
    for (size_t table = 0; table < tables_.size(); ++table) {
      round.rows.push_back(RowsOf(table));
      for (const Row& row : round.rows.back()) round.poisoned |= row[kQty] == kPoison;
    }
    return round;
  }

  std::vector<Row> RowsOf(size_t table) const {
    std::vector<Row> rows;
    for (const auto& [key, row] : rows_[table]) rows.push_back(row);
    return rows;
  }

  std::optional<std::string> Sample(size_t table, size_t column) {
    const ColumnSpec& spec = tables_[table].columns[column];
    if (column == kPadding || (!spec.not_null && dice_.Percent(20))) return std::nullopt;
    if (column == kCode) return dice_.OneOf({"a", "b", "c", "A", "ab", "é"});
    if (column < kPadding) return std::to_string(dice_.Between(1, kIds));
    if (column == kQty && poisoning_ && dice_.Percent(40)) return kPoison;
    return dice_.Among(KindOf(spec.kind).samples);
  }

  Row NewRow(size_t table) {
    Row row;
    for (size_t column = 0; column < tables_[table].columns.size(); ++column) row.push_back(Sample(table, column));
    return row;
  }

  Row KeyOf(size_t table, const Row& row) const {
    Row key;
    for (const size_t column : tables_[table].key) key.push_back(row[column]);
    return key;
  }

  void Put(size_t table, const Row& row) {
    const bool is_new = rows_[table].insert_or_assign(KeyOf(table, row), row).second;
    events_.push_back({is_new ? TableChange::Op::kInsert : TableChange::Op::kUpdate, table, row});
  }

  void Insert(size_t table) { Put(table, NewRow(table)); }

  void Delete(size_t table, const Row& row) {
    rows_[table].erase(KeyOf(table, row));
    events_.push_back({TableChange::Op::kDelete, table, row});
  }

  void Update(size_t table, const Row& row, size_t column) {
    Row changed = row;
    changed[column] = Sample(table, column);
    if (KeyOf(table, changed) != KeyOf(table, row)) Delete(table, row);
    Put(table, changed);
  }

  void DeleteWithChildren(size_t table, const Row& row) {
    Delete(table, row);
    for (size_t child = table + 1; child < tables_.size(); ++child) {
      for (const Row& other : RowsOf(child)) {
        if (tables_[child].parent == table && other[kParent] == row[kId]) DeleteWithChildren(child, other);
      }
    }
  }

  void Change() {
    const size_t table = dice_.Below(tables_.size());
    const size_t roll = dice_.Below(200);
    if (rows_[table].empty() || roll < 60) return Insert(table);
    const Row row = dice_.Among(rows_[table]).second;
    if (roll < 90) return Update(table, row, dice_.Below(kPadding));
    if (roll < 110) return Update(table, row, kQty);
    if (roll < 165) return Update(table, row, dice_.Between(kQty, row.size() - 1));
    if (roll < 190) return Delete(table, row);
    if (roll < 199) return DeleteWithChildren(table, row);
    rows_[table].clear();
    events_.push_back({TableChange::Op::kTruncate, table});
  }

  // Gives one parent enough bytes of children for their group to count as large.
  void Crowd(size_t table, size_t count) {
    const std::string parent = std::to_string(dice_.Between(1, kIds));
    for (size_t i = 0; i < count; ++i) {
      Row row = NewRow(table);
      row[kId] = std::to_string(100 + i);
      row[kCode] = "crowd" + std::to_string(i);
      row[kParent] = parent;
      row[kPadding] = std::string(kPaddingBytes, 'x');
      Put(table, row);
    }
  }

  void Cure() {
    for (size_t table = 0; table < tables_.size(); ++table) {
      for (const Row& row : RowsOf(table)) {
        if (row[kQty] == kPoison) dice_.Percent(75) ? Update(table, row, kQty) : Delete(table, row);
      }
    }
  }

  Dice& dice_;
  const Tables& tables_;
  std::vector<std::map<Row, Row>> rows_;
  std::vector<TableChange> events_;
  int64_t clock_us_ = kFirstClockUs;
  bool poisoning_ = false;
};

}  // namespace

std::vector<Round> RandomHistory(Dice& dice, const Tables& tables) { return Historian(dice, tables).Write(); }

std::string LoadSql(const Tables& tables, const Round& round) {
  std::string sql;
  for (size_t table = 0; table < tables.size(); ++table) {
    sql += "DELETE FROM " + tables[table].name + ";";
    for (const Row& row : round.rows[table]) {
      sql += &row == round.rows[table].data() ? " INSERT INTO " + tables[table].name + " VALUES\n  (" : ",\n  (";
      for (size_t i = 0; i < row.size(); ++i) sql += (i == 0 ? "" : ",") + (i == kPadding ? "NULL" : Quoted(row[i]));
      sql += ")";
    }
    sql += ";\n";
  }
  return sql;
}

}  // namespace viewkeeper::differential
