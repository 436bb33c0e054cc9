#pragma once

#include "service/cdc/event.h"
#include "service/cdc/facts.h"
#include "service/cdc/record.h"

namespace viewkeeper {

// Each of these throws a Failure for a fact that is malformed.

// Whether `connector`, as in source.connector, is MySQL's or MariaDB's. Throws unless it is that or PostgreSQL's.
bool IsMysqlConnector(std::string_view connector);

// Requires: the facts have an op.
ChangeHeader::Op ReadOp(const Facts& facts);

// Fills in the event's header and its transaction, as far as the facts allow. Requires: its op and is_mysql are set.
void ReadPosition(const Facts& facts, const Record& record, SourceEvent& event);

// When the record was sent, in nanoseconds, or 0.
int64_t SentTimeOf(const Record& record);

}  // namespace viewkeeper
