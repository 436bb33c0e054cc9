#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "views/expr/aggregate.h"
#include "views/expr/kernel.h"
#include "views/expr/set_function.h"

namespace viewkeeper {

// One line of the table. The signature is "NAME NAME2(PARAMETER, ...) RESULT", with types by their catalog names. The
// last parameter may end in "..." to repeat, and the last few in "=TEXT" for a default. A set function's result is a
// type, or its columns: "key text, value jsonb". A definition with no body is PostgreSQL's but not ours: it takes part
// in the choice of an overload, and is then refused.
struct Definition {
  Definition(std::string_view text, Kernel body = nullptr) : signature(text), kernel(body) {}
  template <typename Lambda>
    requires std::is_class_v<Lambda>
  Definition(std::string_view text, Lambda body) : Definition(text, MakeKernel(body)) {}
  Definition(std::string_view text, decltype(Aggregate::make) body, Aggregate::Upkeep how = Aggregate::Upkeep::kNone)
      : signature(text), make(body), upkeep(how) {}
  Definition(std::string_view text, decltype(SetFunction::run) body) : signature(text), run(body) {}

  Definition TakingNulls() &&;
  Definition Collating() &&;
  Definition CheckedBy(void (*checker)(std::span<const ExprPtr> args)) &&;

  std::string_view signature;  // Not kept beyond FunctionTable::Add.
  Kernel kernel = nullptr;
  decltype(Aggregate::make) make = nullptr;
  Aggregate::Upkeep upkeep = Aggregate::Upkeep::kNone;
  decltype(SetFunction::run) run = nullptr;
  bool strict = true;
  bool collates = false;  // The first argument's type is given the collation of the call.
  // Throws on arguments that could never work, so that they are refused before any row is read.
  void (*check)(std::span<const ExprPtr> args) = nullptr;
};

struct Parameter {
  enum class Kind : uint8_t {
    kExact,
    kAny,
    kRecord,
    kElement,  // These four agree on one type within a call.
    kNonArray,
    kEnum,
    kArray,
    kCompatible,  // These two are converted to a common type.
    kCompatibleArray,
  };

  Kind kind = Kind::kExact;
  Type type;         // If exact.
  std::string name;  // Of a set function's column, or of a parameter that may be passed by name.
  std::optional<std::string> fallback;

  std::string TypeName() const;
};

struct Overload {
  std::string name;
  std::string_view family;
  std::vector<Parameter> parameters;
  bool variadic = false;
  std::vector<Parameter> results;  // One, but for set functions.
  Definition definition;
  std::shared_ptr<const Function> function;  // Null unless it has a kernel.

  bool is_operator() const { return !IsLetter(name.front()); }
  bool is_refused() const { return !function && definition.make == nullptr && definition.run == nullptr; }
};

// Every function, operator, aggregate and set function.
class FunctionTable {
 public:
  using Overloads = std::map<std::string, std::vector<Overload>, std::less<>>;

  static const FunctionTable& Get();

  const Overloads& all() const { return overloads_; }
  std::span<const std::string_view> families() const { return families_; }
  std::span<const Overload> Find(std::string_view name) const;

  // For the families, while the table is built.
  void Add(std::initializer_list<Definition> definitions);
  // Once for each of `types`, which stands for each $ in the signatures.
  void AddFor(std::initializer_list<std::string_view> types, std::initializer_list<Definition> definitions);

 private:
  FunctionTable();
  void AddOne(std::string_view signature, const Definition& definition);

  Overloads overloads_;
  std::vector<std::string_view> families_;
};

// For a Definition's check: the text of an argument, if it is a constant other than NULL.
std::optional<Text> ConstantText(const ExprPtr& arg);

void AddComparisons(FunctionTable& table);
void AddArithmetic(FunctionTable& table);
void AddMathFunctions(FunctionTable& table);
void AddTextFunctions(FunctionTable& table);
void AddLikeOperators(FunctionTable& table);
void AddRegexFunctions(FunctionTable& table);
void AddBinaryFunctions(FunctionTable& table);
void AddFormatFunctions(FunctionTable& table);
void AddDatetimeFormats(FunctionTable& table);
void AddDatetimeParsing(FunctionTable& table);
void AddNumberFormats(FunctionTable& table);
void AddDatetimeArithmetic(FunctionTable& table);
void AddDatetimeFields(FunctionTable& table);
void AddArrayFunctions(FunctionTable& table);
void AddJsonBuilders(FunctionTable& table);
void AddJsonReaders(FunctionTable& table);
void AddJsonEditors(FunctionTable& table);
void AddAggregates(FunctionTable& table);
void AddStatistics(FunctionTable& table);
void AddSetFunctions(FunctionTable& table);

}  // namespace viewkeeper
