#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <set>
#include <vector>

#include "views/catalog/query.h"

namespace viewkeeper {

using SlotSet = std::set<Slot>;
using Substitution = std::map<Slot, ExprPtr>;
using ExprEditor = absl::FunctionRef<void(ExprPtr&)>;

// The expressions that a query's grouping, windowing or pick evaluates for each row.
void ForEachRowInput(Query& query, ExprEditor edit);
void ForEachExpr(Source& source, ExprEditor edit);
// Every expression that the query holds itself, which leaves out those of the queries in its FROM.
void ForEachExpr(Query& query, ExprEditor edit);
// The query and all that are nested in it, outermost first.
void ForEachQuery(const Query& query, absl::FunctionRef<void(const Query&)> visit);

// A copy of `expr` whose arguments have been edited, or `expr` itself if none changed.
ExprPtr EditArgs(const ExprPtr& expr, ExprEditor edit);

// Replaces columns, in subqueries too.
ExprPtr Substitute(const ExprPtr& expr, const Substitution& with);
void Substitute(Query& query, const Substitution& with);

// The slots that it reads and does not set itself. A work table counts as one, so its readers are correlated.
SlotSet FreeSlots(const ExprPtr& expr);
SlotSet FreeSlots(const Source& source);
SlotSet FreeSlots(const Query& query);
// Every slot that is read anywhere in the query.
SlotSet SlotsRead(const Query& query);

SlotSet SlotsOf(const Source& source);
SlotSet SlotsOf(const std::vector<Source>& sources);
bool Overlap(const SlotSet& left, const SlotSet& right);
bool Within(const SlotSet& inner, const SlotSet& outer);

// These look at the expression alone, not into its subqueries.
bool HasSubquery(const ExprPtr& expr);
bool ReadsClock(const ExprPtr& expr);
// Whether it divides, or parses text, as the expressions that fail on real data do. Only the reach of an error depends
// on this guess.
bool IsLikelyToFail(const ExprPtr& expr);
// Whether a row of `slots` alone decides its value.
bool IsLocal(const ExprPtr& expr, const SlotSet& slots);
// Whether it is NULL when all of `slots` are.
bool IsNullWith(const ExprPtr& expr, const SlotSet& slots);

bool ReadsStoredRows(const Source& source);
bool HasStep(const Query& query);  // A grouping, a windowing or a pick.
// The expressions whose values divide the rows into parts that the step treats apart.
std::vector<ExprPtr> StepKeys(const Query& query);
// An output as an expression over the query's sources, or null if it reads more than a group's keys.
ExprPtr BeforeGrouping(const Query& query, const ExprPtr& output);

// What one of its queries gives for each of the source's columns.
Substitution OutputsOf(const Source& source, const Query& subquery);

// The position of an equal expression.
std::optional<size_t> Find(const std::vector<ExprPtr>& list, const ExprPtr& expr);

ExprPtr MakeTrue();

// Takes a source out, and has its columns read as NULL.
void DropSource(Query& query, size_t position);

// SELECT of all of a source's columns from it.
Query SelectAll(Source source);

}  // namespace viewkeeper
