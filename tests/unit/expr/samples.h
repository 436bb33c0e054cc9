#pragma once

#include <random>
#include <string_view>
#include <vector>

#include "tests/unit/expr/oracle.h"

namespace viewkeeper {

// Every scalar type, and a few arrays.
const std::vector<Type>& SampleTypes();

// Ordinary and edge values of a type, and NULL.
Samples SamplesOf(const Type& type);

// Values that mean something at this place in a call, such as units or patterns; otherwise those of the type.
Samples SamplesFor(std::string_view function, size_t arg, const Type& type);

// Text that may or may not be a value of some type.
std::vector<std::string> InputTexts();
// Spellings and mistakes that people bring to a date, time or interval type. None for other types.
std::vector<std::string> TemporalTexts(TypeId type);

// Every way to take one sample from each pool, or `most` ways at random if there are more.
std::vector<Samples> Combine(const std::vector<Samples>& pools, size_t most, std::mt19937& random);

// A multiplier for the number of cases, from VIEWKEEPER_TEST_EFFORT.
size_t Effort();

}  // namespace viewkeeper
