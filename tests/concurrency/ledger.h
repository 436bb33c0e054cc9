#pragma once

#include <cstdint>
#include <map>
#include <string>

// An endless stream of transfers between accounts, in which the views are a plain function of the offset. Record n
// overwrites the transfer n % kTransfers with the amount n.
namespace viewkeeper::ledger {

inline constexpr int64_t kTransfers = 50;

inline constexpr const char* kSchema = R"(
CREATE TABLE transfers (id integer PRIMARY KEY, payer integer NOT NULL, payee integer NOT NULL, amount bigint NOT NULL,
                        note text NOT NULL);
CREATE MATERIALIZED VIEW amounts AS SELECT id, amount, note FROM transfers;
CREATE INDEX ON amounts (amount);
CREATE MATERIALIZED VIEW balances AS
SELECT account, sum(amount)::bigint AS balance
FROM (SELECT payee AS account, amount FROM transfers UNION ALL SELECT payer, -amount FROM transfers) entries
GROUP BY account;
)";

// A view's second column by its first.
using Rows = std::map<int64_t, int64_t>;

std::string CaptureLine(int64_t offset);
// After the records before `next_offset`.
Rows Amounts(int64_t next_offset);
Rows Balances(int64_t next_offset);

}  // namespace viewkeeper::ledger
