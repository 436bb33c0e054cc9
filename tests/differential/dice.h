#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <string>

namespace viewkeeper::differential {

// Random choices that a seed repeats. The standard distributions differ between libraries, so none is used.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  size_t Below(size_t limit) { return engine_() % limit; }
  size_t Between(size_t least, size_t most) { return least + Below(most - least + 1); }
  bool Percent(size_t chance) { return Below(100) < chance; }

  template <typename Items>
  const auto& Among(const Items& items) {
    return *std::next(std::begin(items), static_cast<ptrdiff_t>(Below(std::size(items))));
  }
  std::string OneOf(std::initializer_list<const char*> words) { return Among(words); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace viewkeeper::differential
