#pragma once

#include <string>
#include <vector>

#include "views/maintain/retainer.h"
#include "views/maintain/waiting_room.h"

namespace viewkeeper {

// Gives each TOAST placeholder the value that it stands for, in whatever order the row's events come.
//
// A value that outlives its event is held with the Version that it came from: by the row, if a later change left it as
// it was, and by a Handover, if the key changed. An event that arrives late corrects each such holder that comes after
// it and has something older. A correction follows the value to its new key.
class LargeValues {
 public:
  // The row that an event is about.
  struct Row {
    History& history;         // Already advanced by the event.
    const Version& previous;  // From before that.
    TableEntry stored;
  };

  // Something to do for another row, once the one in hand is stored.
  struct FollowUp {
    RowEvent event;  // Without its `key` and `row`.
    std::string key;
    std::string row;  // Corrected values for the insert at the event's stamp. If empty, its parked events can go on.
  };

  LargeValues(const Plan& plan, const SourceLedger& ledger, Retainer& retention, WaitingRoom& waiting);

  // For an event that is now the row's newest. Fills its placeholders, or returns false if it must wait.
  bool Lead(RowEvent& event, bool leaves_row, const Row& row);

  // For an event that came after a newer one. Returns false if it must wait. Sets `corrected` if the row is to be
  // stored again, to its bytes. No row that is left can have a value from an event that `is_void`.
  bool Trail(RowEvent& event, bool is_void, const Row& row, std::optional<std::string>& corrected);

  // For a FollowUp with values. Gives the row's new bytes, if it has any of those that were replaced.
  std::optional<std::string> Replace(const RowEvent& event, const Row& row);

  std::vector<FollowUp>& follow_ups() { return follow_ups_; }

 private:
  enum class Offer : uint8_t { kAsk, kCorrect, kReplace };

  std::vector<Value> StoredValues(uint32_t table, const Row& row, Arena& arena) const;
  std::vector<Inherited> Origins(uint32_t table, const std::vector<Inherited>& inherited, const Version& others) const;
  bool Inherit(RowEvent& event, const Row& row);
  void HandOver(const RowEvent& event, const Row& row);
  bool HandOverLate(const RowEvent& event, const Row& row);
  void Hold(const RowEvent& event, RowView values, std::vector<Inherited> origins, History& history);
  void Fold(uint32_t table, History& history);
  std::vector<Stamp> HandoversAfter(const History& history, const RowEvent& event);
  bool Take(RowEvent& event, std::vector<Inherited>* inherited);
  void Decline(const RowEvent& insert);
  bool CanLeaveKey(uint32_t table, const Version& origin, const Stamp& key_change) const;
  bool OfferTo(std::vector<Inherited>& origins, std::string& values, const RowEvent& event, Offer offer) const;
  bool OfferToHandovers(const History& history, const RowEvent& event, Offer offer);

  const Plan& plan_;
  const SourceLedger& ledger_;
  Retainer& retention_;
  EventOrder order_;
  WaitingRoom& waiting_;
  std::vector<std::vector<uint32_t>> columns_;  // For each table, those that a placeholder can stand in.
  std::vector<FollowUp> follow_ups_;
  std::string filled_row_;
};

}  // namespace viewkeeper
