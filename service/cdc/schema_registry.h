#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "service/cdc/avro_schema.h"
#include "views/base/error.h"

namespace viewkeeper {

// Where Avro schemas come from.
class SchemaRegistry {
 public:
  virtual ~SchemaRegistry() = default;

  // `id` is a number or a GUID. May wait. Throws a Failure, with sqlstate::kIo if the record is not at fault.
  virtual AvroTexts Fetch(const std::string& id) = 0;

  // While it is interrupted, Fetch() fails rather than wait. Called from another thread.
  virtual void SetInterrupted(bool /*is_interrupted*/) {}
};

// A folder of ID.avsc files. Its other .avsc files hold the types that those refer to.
Result<std::unique_ptr<SchemaRegistry>> OpenSchemaFolder(const std::string& path);

struct RegistryOptions {
  std::string url;  // Of Confluent's API. It may hold a user and a password.
  std::string user;
  std::string password;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  std::string cache_folder;  // Made when it is first needed.
  // How long to wait out an outage. If absent, for ever, and then a refused login is waited out too.
  std::optional<std::chrono::milliseconds> patience;
  // Told each cause of waiting, and then nothing once the wait is over.
  std::function<void(const std::optional<Error>&)> on_outage = [](const std::optional<Error>&) {};
};

// An id's schema never changes, so the registry is asked only for those that the cache lacks.
Result<std::unique_ptr<SchemaRegistry>> ConnectToRegistry(RegistryOptions options);

// Throws a Failure if it cannot be read, or is larger than `bytes_max`.
std::string ReadSchemaFile(const std::string& path, size_t bytes_max);

}  // namespace viewkeeper
