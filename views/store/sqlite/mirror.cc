#include "views/store/sqlite/mirror.h"

#include <algorithm>

#include "views/store/sqlite/mirror_schema.h"

namespace viewkeeper {
namespace {

class PreparedWrite {
 public:
  PreparedWrite(SqliteConnection& connection, MirrorWrite write)
      : write_(std::move(write)), buffers_(write_.written.size() + write_.matched.size()) {
    if (!write_.sql.empty()) statement_ = connection.Prepare(write_.sql);
  }

  // False if there was nothing to write.
  bool Run(RowView before, RowView after, const Conventions& conventions) {
    if (write_.sql.empty()) return false;
    int bound = 0;
    const auto bind = [&](const std::vector<MirrorColumn>& columns, RowView row) {
      for (const MirrorColumn& column : columns) {
        column.Bind(row[column.source], conventions, statement_, bound + 1, buffers_[bound]);
        ++bound;
      }
    };
    bind(write_.written, after);
    bind(write_.matched, before);
    statement_.Run();
    return true;
  }

 private:
  MirrorWrite write_;
  std::vector<std::string> buffers_;  // One for each parameter.
  SqliteStatement statement_;
};

struct PreparedTable {
  std::string name;
  PreparedWrite insert;
  PreparedWrite remove;
  PreparedWrite update;
  PreparedWrite update_unindexed;
  std::vector<uint32_t> indexed;

  PreparedWrite& Choose(RowView before, RowView after) {
    if (before.empty()) return insert;
    if (after.empty()) return remove;
    const auto is_unchanged = [&](uint32_t column) { return before[column].IdenticalTo(after[column]); };
    return std::ranges::all_of(indexed, is_unchanged) ? update_unindexed : update;
  }
};

class SqliteMirror final : public ViewMirror {
 public:
  SqliteMirror(SqliteConnection& connection, WriteLatch& latch) : connection_(connection), latch_(latch) {}

  Status Declare(const std::vector<MirrorTable>& tables, const Conventions& conventions) override {
    conventions_ = conventions;
    return latch_.Run([&] {
      for (const MirrorSchema& schema : DesignMirror(tables)) {
        for (const MirrorSchema::Object& object : schema.objects) CreateIfAbsent(object);
        tables_.push_back({schema.objects[0].name,
                           {connection_, schema.insert},
                           {connection_, schema.remove},
                           {connection_, schema.update},
                           {connection_, schema.update_unindexed},
                           schema.indexed});
      }
    });
  }

  Status Replace(size_t table, RowView before, RowView after) override {
    return latch_.Run([&] {
      PreparedTable& target = tables_[table];
      if (target.Choose(before, after).Run(before, after, conventions_) && connection_.rows_changed() != 1) {
        Throw(
            MakeError(sqlstate::kCorruption, "table {} in {} no longer matches its view", target.name,
                      connection_.path())
                .WithHint("no other program may write to this file; delete the data folder and read the topics again"));
      }
    });
  }

 private:
  void CreateIfAbsent(const MirrorSchema::Object& object) {
    SqliteStatement find = connection_.Prepare("SELECT sql FROM sqlite_master WHERE name = ?1 COLLATE NOCASE");
    find.BindText(1, object.name);
    if (!find.Step()) return connection_.Execute(object.sql);
    if (find.Bytes(0) != object.sql) {
      Throw(MakeError(sqlstate::kWrongState, "{} in {} was made for another schema", object.name, connection_.path())
                .WithHint("give --data a new folder"));
    }
  }

  SqliteConnection& connection_;
  WriteLatch& latch_;
  Conventions conventions_;
  std::vector<PreparedTable> tables_;
};

}  // namespace

std::unique_ptr<ViewMirror> MakeSqliteMirror(SqliteConnection& connection, WriteLatch& latch) {
  return std::make_unique<SqliteMirror>(connection, latch);
}

}  // namespace viewkeeper
