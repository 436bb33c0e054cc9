#pragma once

#include <cmath>
#include <string>
#include <string_view>

namespace viewkeeper {

// For float and double. Throws as PostgreSQL does.
template <typename Float>
Float ParseFloat(std::string_view text);

// The fewest digits that read back as `number`.
template <typename Float>
void AppendFloat(Float number, std::string& out);

// NaN equals itself and lies above everything else.
inline int CompareFloats(double left, double right) {
  if (std::isnan(left) || std::isnan(right)) return int{std::isnan(left)} - int{std::isnan(right)};
  return left < right ? -1 : int{left > right};
}

}  // namespace viewkeeper
