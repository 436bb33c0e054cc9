#pragma once

#include <optional>
#include <span>

#include "views/maintain/source_ledger.h"

namespace viewkeeper {

// Whether the snapshot would have the table's rows, were it not left out. Another connector's snapshot would not.
bool SpeaksFor(const SourceLedger& ledger, uint32_t snapshot, uint32_t table);

// Why the store cannot show that it holds every row, if it cannot. The hint says what to run.
std::optional<Error> WhyIncomplete(const SourceLedger& ledger, std::span<const TableLayout> tables);

}  // namespace viewkeeper
