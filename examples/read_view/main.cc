// Prints one row of a view, read in this process from the data folder of a viewkeeper that may be running.

#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "views/engine/view_reader.h"
#include "views/store/open_store.h"
#include "views/value/json_form.h"
#include "views/value/text_form.h"

namespace {

using namespace viewkeeper;

void PrintRow(const char* folder, const char* name, std::span<char*> key_texts) {
  // It sees the last commit before this line, and no later one.
  ViewReader reader = ViewReader::Open(OpenStoreForReading(folder).OrThrow()).OrThrow();
  const size_t view = reader.FindView(name).OrThrow();
  const ViewInfo& info = reader.views()[view];
  if (!info.key) Throw(sqlstate::kBadParameter, "{} has no key", name);
  if (info.key->size() != key_texts.size()) {
    Throw(sqlstate::kBadParameter, "the key of {} takes {} values", name, info.key->size());
  }

  Arena arena;
  std::vector<Value> key;
  for (const uint32_t column : *info.key) {
    key.push_back(ParseText(info.columns[column].type, key_texts[key.size()], reader.conventions(), arena));
  }
  std::string json;
  const auto keep = [&](RowView row) { AppendJsonRow(info.columns, row, reader.conventions(), json); };
  if (!reader.Get(view, key, keep).OrThrow()) Throw(sqlstate::kBadParameter, "{} has no such row", name);
  std::puts(json.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("Usage: read_view DATA_FOLDER VIEW KEY...\n", stderr);
    return 2;
  }
  const Status status = Catch([&] { PrintRow(argv[1], argv[2], {argv + 3, argv + argc}); });
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.error().ToString().c_str());
  return status.ok() ? 0 : 1;
}
