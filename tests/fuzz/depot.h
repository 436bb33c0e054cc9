#pragma once

#include <memory>
#include <string_view>

#include "views/engine/engine.h"

// A small database with a column of each type, for the targets that need views.
namespace viewkeeper::fuzz {

// The tables, and then `views`.
Schema CompileViews(std::string_view views);
const Schema& DepotSchema();

// In memory, with the feed on, and a history of the views that are named.
std::unique_ptr<Engine> OpenEngine(const Schema& schema, std::initializer_list<const char*> with_history = {},
                                   std::unique_ptr<Store> store = nullptr);

// Commits after each line of the capture, and passes over those that are refused.
void Replay(std::string_view capture, Engine& engine);
// A snapshot, and then changes of each kind.
void ReplayTraffic(Engine& engine);

// Checks that every row of every view can be written as JSON.
void CheckRows(const Engine& engine);

// The depot's views after the traffic. Nothing may change them.
const Engine& Depot();

}  // namespace viewkeeper::fuzz
