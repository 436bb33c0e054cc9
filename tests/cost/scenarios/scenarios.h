#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "views/engine/engine.h"

namespace viewkeeper {

// Fills an engine's tables by name. Every column is a bigint. Failures are thrown.
class Feeder {
 public:
  explicit Feeder(Engine& engine) : engine_(engine), batch_(engine.schema().tables()) {}

  // `row` has the table's stored columns.
  void Put(std::string_view table, std::initializer_list<int64_t> row);
  void Commit();

 private:
  void Apply();

  Engine& engine_;
  ChangeBatch batch_;
};

// A view over a table or group of `size` rows, and an ordinary event whose cost must not depend on that size.
struct CostScenario {
  std::string name;
  std::string view;  // Its SELECT. The view is called v.
  int64_t usual_size = 0;
  void (*load)(Feeder& feeder, int64_t size) = nullptr;
  void (*change)(Feeder& feeder, int64_t size, int64_t n) = nullptr;
};

std::span<const CostScenario> CostScenarios();
// Here the output does grow: `change` renames the one carrier of every order.
const CostScenario& CarrierScenario();

Schema SchemaOf(const CostScenario& scenario);

// The column `column` of the view's row with the key `id`.
int64_t ReadCell(ViewReader& reader, int64_t id, size_t column);

}  // namespace viewkeeper
