#include "service/cdc/facts.h"

#include "views/base/error.h"

namespace viewkeeper {

int64_t Facts::Number(Name name, int64_t factor) const {
  const int64_t number = nodes_[name] != nullptr ? nodes_[name]->integer().value_or(-1) : -1;
  int64_t product = 0;
  if (number < 0 || __builtin_mul_overflow(number, factor, &product)) ThrowBad(name, "a whole number in range");
  return product;
}

void Facts::ThrowBad(Name name, std::string_view expected) const {
  Error error = Has(name) ? MakeError(sqlstate::kBadData, "the event's {} is {}, not {}", kPaths[name],
                                      nodes_[name]->Excerpt(), expected)
                          : MakeError(sqlstate::kBadData, "the event has no {}", kPaths[name]);
  Throw(std::move(error).WithHint("the topic must hold events as Debezium's connector writes them"));
}

}  // namespace viewkeeper
