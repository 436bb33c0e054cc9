#include <algorithm>
#include <filesystem>
#include <fstream>

#include "service/cdc/schema_registry.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

namespace fs = std::filesystem;

class SchemaFolder : public SchemaRegistry {
 public:
  explicit SchemaFolder(fs::path path) : path_(std::move(path)) {}

  AvroTexts Fetch(const std::string& id) override {
    const fs::path file = path_ / (id + ".avsc");
    std::error_code fault;
    if (!fs::exists(file, fault) && !fault) {
      Throw(MakeError(sqlstate::kBadData, "the record names Avro schema {}, and there is no {}", id, file.string())
                .WithHint("save the schema there and start again, or give --registry the registry's URL"));
    }
    AvroTexts texts{ReadSchemaFile(file, kAvroTextBytesMax)};
    for (fs::directory_iterator entry(path_, fault); !fault && entry != fs::directory_iterator();
         entry.increment(fault)) {
      if (entry->path().extension() != ".avsc" || IsId(entry->path().stem())) continue;
      texts.references.push_back(ReadSchemaFile(entry->path(), kAvroTextBytesMax));
    }
    if (fault) Throw(sqlstate::kIo, "cannot list {}: {}", path_.string(), fault.message());
    return texts;
  }

 private:
  static bool IsId(const std::string& stem) {
    constexpr size_t kGuidSize = 36;
    return std::ranges::all_of(stem, IsDigit) || (stem.size() == kGuidSize && std::ranges::count(stem, '-') == 4);
  }

  fs::path path_;
};

}  // namespace

Result<std::unique_ptr<SchemaRegistry>> OpenSchemaFolder(const std::string& path) {
  // Not shown: it may be a URL with a password, and with a slip in its scheme.
  if (std::error_code ignored; !fs::is_directory(path, ignored)) {
    return MakeError(sqlstate::kBadParameter, "the registry is neither a folder nor an http or https URL")
        .WithHint("give the URL of a Confluent-compatible registry, or a folder of ID.avsc files");
  }
  return std::unique_ptr<SchemaRegistry>(std::make_unique<SchemaFolder>(path));
}

std::string ReadSchemaFile(const std::string& path, size_t bytes_max) {
  std::error_code fault;
  const uintmax_t size = fs::file_size(path, fault);
  if (fault) Throw(sqlstate::kIo, "cannot read {}: {}", path, fault.message());
  if (size > bytes_max) Throw(sqlstate::kLimitExceeded, "{} is larger than the limit of {} MiB", path, bytes_max >> 20);
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), static_cast<std::streamsize>(size))) {
    Throw(sqlstate::kIo, "cannot read {}", path);
  }
  return text;
}

}  // namespace viewkeeper
