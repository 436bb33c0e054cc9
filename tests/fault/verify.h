#pragma once

#include "tests/fault/history.h"

// Each throws a Failure: its own at a difference, or the store's.
namespace viewkeeper::fault {

// The step that has the store's offsets. It must not be before the one that was promised.
size_t FindStep(const History& history, const StoreStatus& status);

// By scans, by key and by their counts.
void VerifyViews(ViewReader& reader, const Views& expected);

// As another program sees a SQLite store.
void VerifyMirror(const std::string& folder, std::span<const ViewInfo> views, const Views& expected);

// Reads on in the feed, and promises what it was given.
void Follow(ViewReader reader);
// All that has been given must still be in the feed, under the same ids.
void VerifyFeed(ViewReader reader);

}  // namespace viewkeeper::fault
