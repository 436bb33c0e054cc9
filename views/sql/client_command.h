#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "views/catalog/query.h"

namespace viewkeeper::sql {

inline constexpr std::string_view kReadOnly = "25006";

// A client's SELECT, bound. Its sources of kind kTable are ClientSchema::relations(). Parameter $N is in slot N - 1.
struct ClientSelect {
  QueryPtr query;
  Slot slot_count = 0;
  std::vector<std::string> names;
  std::vector<Type> parameters;
  std::set<size_t> fixed;  // The parameters whose values the query was bound for, as LIMIT needs them.
  std::chrono::steady_clock::time_point started;  // Its binding.
};

struct Assignment {
  std::string name;
  std::optional<std::string> value;  // Absent for the default.
};

// One statement of a client.
struct Command {
  enum class Kind : uint8_t {
    kEmpty,
    kSelect,
    kExplain,
    kBegin,
    kCommit,
    kRollback,
    kSavepoint,
    kRelease,
    kRollbackTo,
    kSet,
    kResetAll,
    kShow,
    kDeallocate,
    kDiscardAll,
    kDeclare,
    kFetch,
    kMove,
    kClose,
    kNothingToDo,  // It undoes something that no session can have here, as UNLISTEN does.
  };

  Kind kind = Kind::kEmpty;
  std::string tag;   // Without any count of rows.
  std::string name;  // Of a savepoint, setting, statement or cursor. Empty for ALL.
  std::vector<Assignment> assignments;
  bool local = false;  // The assignments end with the transaction.
  bool chain = false;
  uint64_t rows = 0;  // To fetch or move over.
  ClientSelect select;
};

}  // namespace viewkeeper::sql
