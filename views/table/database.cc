#include "views/table/database.h"

namespace viewkeeper {
namespace {

constexpr size_t kRowsPerPage = 1024;

}  // namespace

Database::Database(const Plan& plan, Store& store, const MemoryBudget& budget) : plan_(plan), cache_(store, budget) {
  std::map<SpaceId, std::vector<TableRows*>> families;
  for (const RelationPlan& planned : plan.relations) {
    if (planned.is_table) {
      auto rows = std::make_unique<TableRows>(cache_, planned);
      families[planned.space].push_back(rows.get());
      relations_.push_back(std::move(rows));
    } else {
      relations_.push_back(std::make_unique<StageRows>(cache_, planned));
    }
  }
  for (const auto& [space, family] : families) {
    table_spaces_.push_back(&cache_.Space(space));
    for (TableRows* member : family) member->SetFamily(family);
  }
  const Conventions& conventions = plan.catalog.conventions;
  for (const IndexPlan& index : plan.indexes) {
    indexes_.push_back(std::make_unique<RowIndex>(cache_, index, relation(index.relation), conventions));
  }
  for (const SummaryPlan& summary : plan.summaries) {
    summaries_.push_back(std::make_unique<Summary>(cache_, summary, relation(summary.relation), conventions));
  }
}

size_t Database::TableGroupsCached() const {
  size_t count = 0;
  for (const GroupSpace* space : table_spaces_) count += space->groups_cached();
  return cache_.has_evicted() ? count : 0;
}

void Database::Observe(ReadObserver* observer) {
  observer_ = observer;
  for (const std::unique_ptr<Summary>& summary : summaries_) summary->Observe(observer);
}

bool Database::Scan(RelationId id, Path path, std::string_view key, RowVisitor visit) {
  const auto visit_row = [&](const RowRef& row, std::string_view /*entry_key*/) {
    if (observer_ != nullptr) observer_->OnRow(id, row);
    return visit(row);
  };
  // The commonest path is spared the second indirect call.
  if (path.kind == Path::Kind::kGroup)
    return relation(id).ScanGroup(relation(id).space().At(key), {}, false, visit_row);
  return ScanFrom(id, path, key, {}, false, visit_row);
}

bool Database::ScanFrom(RelationId id, Path path, std::string_view key, const Place& from, bool with_expired,
                        PlacedVisitor visit) {
  Relation& rows = relation(id);
  switch (path.kind) {
    case Path::Kind::kKey: {
      const std::optional<RowRef> row = table(id).Peek(key, {}, with_expired);
      return !row || visit(*row, {});
    }
    case Path::Kind::kGroup:
      return rows.ScanGroup(rows.space().At(key), from.entry, with_expired, visit);
    case Path::Kind::kIndex:
      return indexes_[path.index]->Scan(key, from.entry, visit);
    case Path::Kind::kAll:
      break;
  }
  for (std::string next = from.group;;) {
    const std::vector<Group*> page = rows.space().Page(next, kGroupsPerPage);
    for (Group* group : page) {
      if (!rows.ScanGroup(*group, group->key() == from.group ? std::string_view(from.entry) : "", with_expired, visit))
        return false;
    }
    if (page.size() < kGroupsPerPage) return true;
    next = GroupAfter(page.back()->key());
  }
}

void Database::ScanInPages(RelationId id, Path path, std::string_view key, bool with_expired,
                           absl::FunctionRef<void(const RowRef&)> visit, absl::FunctionRef<void()> between) {
  Place from;
  for (bool done = false; !done;) {
    Place next;
    size_t rows = 0;
    if (path.kind == Path::Kind::kIndex) {
      indexes_[path.index]->ExpectRows(key, from.entry, kRowsPerPage);
      cache_.Gather();
    }
    done = ScanFrom(id, path, key, from, with_expired, [&](const RowRef& row, std::string_view entry_key) {
      visit(row);
      if (++rows < kRowsPerPage) return true;
      next = {std::string(row.group), std::string(entry_key).append(1, '\0')};
      return false;
    });
    from = std::move(next);
    between();
    cache_.Relieve();
  }
}

}  // namespace viewkeeper
