#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "views/sql/client_command.h"
#include "views/sql/schema_loader.h"

namespace viewkeeper::sql {

struct Declarations;

struct ClientRelation {
  std::string schema;
  std::string name;
  std::vector<Field> columns;
};

struct ClientRequest {
  std::string_view text;         // One statement, or none.
  std::vector<Type> parameters;  // Unknown, or left off at the end, where they are to be inferred.
  RowView values;                // Of all parameters, or empty. Only ClientSelect::fixed are read.
  Conventions conventions;
  std::vector<std::string> search_path;
};

// The names that clients' statements may use. Safe to use from any thread.
class ClientSchema {
 public:
  // `files` give types, functions and plain views; of their relations, only those among `served` can be read.
  // `system` declares PostgreSQL's catalog. Its tables are served too, its domains keep their names, and each of
  // `natives` is the body of its function of that name. Throws.
  ClientSchema(const std::vector<SchemaFile>& files, const SchemaFile& system, std::vector<ClientRelation> served,
               const std::vector<Function>& natives, const Conventions& conventions);
  ~ClientSchema();

  // Those given, then the system's tables.
  std::span<const ClientRelation> relations() const { return relations_; }

  // Throws, with a place that CharacterOf() reads. Call it inside RunOnParserStack.
  Command Compile(const ClientRequest& request) const;

 private:
  void Declare(const std::vector<SchemaFile>& files, const SchemaFile& system, const Conventions& conventions);
  void Serve();

  std::unique_ptr<Declarations> declarations_;
  std::vector<ClientRelation> relations_;
};

}  // namespace viewkeeper::sql
