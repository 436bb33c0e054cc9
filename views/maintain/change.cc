#include "views/maintain/change.h"

#include <algorithm>

#include "views/maintain/row_values.h"
#include "views/value/key_codec.h"

namespace viewkeeper {

uint32_t ChangeBatch::AddOrigin(std::string_view topic, int32_t partition, std::string_view connector,
                                std::string_view run) {
  // Backwards, because records come in long stretches from one partition.
  for (size_t i = origins_.size(); i-- > 0;) {
    const Origin& known = origins_[i];
    if (known.partition == partition && known.topic == topic && known.run == run && known.connector == connector) {
      return static_cast<uint32_t>(i);
    }
  }
  origins_.push_back({std::string(topic), partition, std::string(connector), std::string(run)});
  return static_cast<uint32_t>(origins_.size() - 1);
}

void ChangeBatch::Add(const ChangeHeader& header, uint32_t table, RowView row) {
  Change& change = changes_.emplace_back(Change{.header = header, .table = table});
  if (header.op == ChangeHeader::Op::kTruncate) return;
  const TableLayout& layout = tables_[table];
  scratch_.clear();
  for (const uint32_t column : layout.key) AppendKey(layout.columns[column].type, row[column], scratch_);
  const size_t key_size = scratch_.size();
  size_t group_size = 0;
  if (header.op != ChangeHeader::Op::kDelete) {
    const auto is_known = [&](uint32_t column) { return !row[column].is_error() && !IsPlaceholder(row[column]); };
    if (std::ranges::all_of(layout.group, is_known)) {
      for (const uint32_t column : layout.group) AppendKey(layout.columns[column].type, row[column], scratch_);
      group_size = scratch_.size() - key_size;
    }
    change.has_placeholder = std::ranges::any_of(row, IsPlaceholder);
    AppendRow(row, scratch_);
  }
  const std::string_view bytes = arena_.Copy(scratch_);
  change.key = bytes.substr(0, key_size);
  change.group = bytes.substr(key_size, group_size);
  change.row = bytes.substr(key_size + group_size);
}

void ChangeBatch::AddEncoded(Change change) {
  for (std::string_view* bytes : {&change.key, &change.group, &change.row}) *bytes = arena_.Copy(*bytes);
  changes_.push_back(change);
}

void ChangeBatch::AddPassedOver(const ChangeHeader& header) { changes_.push_back({.header = header}); }

void ChangeBatch::SetProgress(const PartitionProgress& progress) {
  const auto known = std::ranges::find_if(progress_, [&](const PartitionProgress& other) {
    return other.partition == progress.partition && other.topic == progress.topic;
  });
  if (known == progress_.end()) {
    progress_.push_back(progress);
  } else {
    *known = progress;
  }
}

void ChangeBatch::KeepChanges(size_t count) {
  changes_.resize(count);
  if (count == 0) arena_.Reset();
}

void ChangeBatch::Clear() {
  changes_.clear();
  origins_.clear();
  progress_.clear();
  arena_.Reset();
}

}  // namespace viewkeeper
