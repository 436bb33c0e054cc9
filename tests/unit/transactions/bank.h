#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "tests/unit/feed/fake_kafka.h"
#include "tests/unit/feed/support.h"

namespace viewkeeper {

inline constexpr std::string_view kBankSchema = R"(
  CREATE TABLE debits (id integer PRIMARY KEY, amount integer NOT NULL);
  CREATE TABLE credits (id integer PRIMARY KEY, amount integer NOT NULL);
  CREATE MATERIALIZED VIEW entries AS SELECT id, amount FROM debits UNION ALL SELECT id, amount FROM credits;
  CREATE UNIQUE INDEX ON entries (id);
)";

// A source database with its connector, which sends transaction metadata as Debezium does. Even ids are debits, and no
// amount is ever written twice, so that each state tells which transaction left it.
class Bank {
 public:
  static constexpr int kIds = 1'000'000;  // Of each bank.

  struct Habits {
    int32_t transaction_partitions = 1;
    bool has_other_tables = false;  // `notes`, which is read, and `secrets`, which is not.
    int overtaking = 0;             // A record may reach Kafka before so many earlier ones, or without them at a kill.
    int kill_odds = 0;              // One kill for so many records.
  };

  using State = std::map<int, int>;

  Bank(Random& random, int number, const Habits& habits)
      : name(fmt::format("bank{}", number)), first_id(number * kIds), random_(random), habits_(habits) {}

  void AddTopics(std::map<std::string, int32_t>& counts) const {
    for (const char* table : {"debits", "credits", "notes"}) counts[name + ".public." + table] = 3;
    counts[name + ".transaction"] = habits_.transaction_partitions;
  }

  // Commits changes to these rows, and with other tables perhaps to those too.
  void Transact(const std::vector<int>& rows) {
    // Ids, times and change positions all disagree with commit order here and there, as real ones do.
    const uint64_t number = transactions_.size();
    Transaction& transaction = transactions_.emplace_back();
    Event& event = transaction.boundary = {.connector = name,
                                           .time_us = kStartUs + static_cast<int64_t>(number) * 400,
                                           .transaction = static_cast<uint32_t>(UINT32_MAX - 40 + 2 * (number ^ 5)),
                                           .lsn = 1'000'000 * ((number ^ 1) + 1)};
    if (number > 0) event.previous_commit = CommitOf(number - 1);
    State state = states.back();
    for (const int row : rows) {
      if (habits_.has_other_tables && Below(random_, 4) == 0) AddOther(transaction);
      const int id = first_id + row;
      const std::string table = id % 2 == 0 ? "debits" : "credits";
      const char op = state.contains(id) ? "uuud"[Below(random_, 4)] : 'c';
      // The rows of a COPY share a position.
      if (op != 'c' || event.op != 'c' || event.table != table) ++event.lsn;
      event.table = table;
      event.op = op;
      event.before = event.op == 'd' ? fmt::format(R"({{"id":{}}})", id) : "null";
      event.after = event.op == 'd' ? "null" : fmt::format(R"({{"id":{},"amount":{}}})", id, state[id] = ++amount_);
      if (event.op == 'd') state.erase(id);
      transaction.events.emplace_back(event, id % 3);
    }
    if (rows.empty()) AddOther(transaction);
    const auto text = [](const State& in, int id) {
      return in.contains(id) ? fmt::format("{}|{}", id, in.at(id)) : "";
    };
    for (const int row : std::set(rows.begin(), rows.end())) {
      const std::string before = text(states.back(), first_id + row);
      if (const std::string after = text(state, first_id + row); before != after)
        versions[first_id + row].push_back(
            fmt::format("{}@{} {}>{}", event.transaction, event.time_us - kStartUs, before, after));
    }
    states.push_back(std::move(state));
    ids.push_back(event.transaction);
  }

  // All that reaches Kafka, in that order.
  std::deque<Sent> Send() {
    std::deque<Sent> delivered;
    for (Cursor stored; stored.transaction < transactions_.size(); clock_us_ += kRestartUs) {
      const std::vector<Step> run = Run(stored);
      const bool is_killed = run.back().cursor.transaction < transactions_.size();
      // The last records are in flight. Each partition gets some of them, from the first on.
      const size_t acknowledged = run.size() - (is_killed ? Below(random_, std::min<size_t>(run.size() + 1, 14)) : 0);
      size_t start = delivered.size();
      std::set<PartitionName> cut_off;
      for (size_t i = 0; i < run.size(); ++i) {
        const Sent& sent = run[i].sent;
        if (i >= acknowledged && Below(random_, 4) == 0) cut_off.insert(sent.partition);
        if (cut_off.contains(sent.partition)) {
          if (habits_.overtaking == 0 || run[i].is_never_overtaken) break;
          continue;
        }
        size_t place = delivered.size();
        for (int steps = Below(random_, habits_.overtaking + 1); steps > 0; --steps, --place) {
          if (place == start || delivered[place - 1].partition == sent.partition) break;
        }
        delivered.insert(delivered.begin() + static_cast<ptrdiff_t>(place), sent);
        if (run[i].is_never_overtaken) start = delivered.size();
      }
      const size_t saved = acknowledged - (is_killed ? Below(random_, std::min<size_t>(acknowledged, 12) + 1) : 0);
      if (saved > 0) stored = run[saved - 1].cursor;
    }
    return delivered;
  }

  const std::string name;
  const int first_id;
  std::vector<State> states{1};  // Before any transaction, and after each.
  std::vector<uint64_t> ids;
  std::map<int, Lines> versions;
  int renumberings = 0;

 private:
  static constexpr int64_t kRestartUs = 200'000;
  static constexpr int64_t kPauseUs = 120'000;  // Too long to be told from a restart.

  struct Transaction {
    Event boundary;
    std::vector<std::pair<Event, int32_t>> events;
  };

  // What Connect stores of the last record that Kafka acknowledged.
  struct Cursor {
    size_t transaction = 0;
    std::optional<size_t> events;  // Sent of it. Absent before its BEGIN.
    std::map<std::string, int> counts;
    uint64_t total = 0;
    bool lost_its_counts = false;  // A run from here has, and so will the next.
  };

  struct Step {
    Sent sent;
    Cursor cursor;
    bool is_never_overtaken = false;
  };

  static uint64_t CommitOf(uint64_t number) { return 1'000'000 * (number + 3); }

  void AddOther(Transaction& transaction) {
    Event event = transaction.boundary;
    event.lsn = ++transaction.boundary.lsn;
    event.table = Below(random_, 2) == 0 ? "notes" : "secrets";
    event.op = 'c';
    event.after = R"({"id":1})";
    transaction.events.emplace_back(event, Below(random_, 3));
  }

  int64_t Now() { return clock_us_ += Below(random_, 40) == 0 ? kPauseUs : 1 + Below(random_, 400); }

  Sent Boundary(size_t number, const Cursor* end) {
    const Event& event = transactions_[number].boundary;
    std::string counts;
    for (const auto& [table, count] : end != nullptr ? end->counts : std::map<std::string, int>())
      counts += fmt::format(R"({}{{"data_collection":"public.{}","event_count":{}}})", counts.empty() ? "" : ",", table,
                            count);
    const std::string id = fmt::format("{}:{}", event.transaction, end != nullptr ? CommitOf(number) : event.lsn);
    return {
        {name + ".transaction", static_cast<int32_t>(std::hash<std::string>()(id) % habits_.transaction_partitions)},
        fmt::format(R"({{"status":"{}","id":"{}","event_count":{},"data_collections":{},"ts_ms":{}}})",
                    end != nullptr ? "END" : "BEGIN", id, end != nullptr ? std::to_string(end->total) : "null",
                    end != nullptr ? "[" + counts + "]" : "null", event.time_us / 1000),
        Now() / 1000};
  }

  // The server may resend transactions from before the stored position, and of those the connector skips only the
  // changes. That resets its counts, as any restart does before Debezium 3.6.1: the rest is then numbered from 1.
  void Resume(Cursor& stored, Cursor& at, std::vector<Step>& run) {
    const bool resends_earlier = at.transaction > 0 && Below(random_, 3) == 0;
    if (resends_earlier) {
      const Cursor empty;
      run.push_back({Boundary(at.transaction - 1, nullptr), {at.transaction - 1}});
      run.push_back({Boundary(at.transaction - 1, &empty), {at.transaction}});
    }
    if (!at.events || !(resends_earlier || stored.lost_its_counts || Below(random_, 3) == 0)) return;
    stored.lost_its_counts = true;
    ++renumberings;
    at = {at.transaction, at.events};
    // Only --merge-wait covers an END that comes before this in another partition.
    run.push_back({Boundary(at.transaction, nullptr), {at.transaction}, habits_.transaction_partitions > 1});
  }

  // Until it is killed or has sent all.
  std::vector<Step> Run(Cursor& stored) {
    std::vector<Step> run;
    Cursor at = stored;
    Resume(stored, at, run);
    do {
      const Transaction& transaction = transactions_[at.transaction];
      if (!at.events) {
        at.events = 0;
        run.push_back({Boundary(at.transaction, nullptr), at});
      } else if (*at.events == transaction.events.size()) {
        run.push_back({Boundary(at.transaction, &at), {at.transaction + 1}});
        at = run.back().cursor;
      } else {
        auto [event, partition] = transaction.events[(*at.events)++];
        ++at.counts[event.table];
        event.total_order = ++at.total;
        event.sent_us = Now();
        if (event.table != "secrets")
          run.push_back({{{name + ".public." + event.table, partition}, event.Json(), event.sent_us / 1000}, at});
      }
    } while (at.transaction < transactions_.size() &&
             (run.empty() || habits_.kill_odds == 0 || Below(random_, habits_.kill_odds) != 0));
    return run;
  }

  Random& random_;
  const Habits habits_;
  std::deque<Transaction> transactions_;
  int amount_ = 0;
  int64_t clock_us_ = kStartUs + kHourUs;
};

}  // namespace viewkeeper
