#pragma once

#include <optional>
#include <vector>

#include "service/session/session_settings.h"
#include "service/session/sql_session.h"
#include "service/session/system_catalog.h"
#include "views/sql/client_schema.h"

namespace viewkeeper {

class Schema;

// The relations that statements can name, under one version of the schema. Immutable. Faults are thrown.
struct SqlCatalog {
  SqlCatalog(const Schema& declared, const ViewReader& reader, std::vector<VirtualTable> virtual_tables);

  void ReadTable(uint32_t relation, const SessionSettings& settings, ViewReader::RowVisitor visit) const;

  int64_t version;
  SelectCatalog relations;
  std::vector<VirtualTable> tables;  // The relations after the views, and before those of the system.
  CatalogFacts facts;
  std::optional<sql::ClientSchema> schema;
};

}  // namespace viewkeeper
