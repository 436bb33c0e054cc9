#include "views/expr/functions/normal_forms.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include "views/expr/function_table.h"

namespace viewkeeper {
namespace {

std::string Normalize(Text text, Text form) {
  const std::string name = AsciiUpper(form);
  if (name != "NFC" && name != "NFD" && name != "NFKC" && name != "NFKD")
    Throw(sqlstate::kBadParameter, "invalid normalization form: {}", form);
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getInstance(
      nullptr, name[2] == 'K' ? "nfkc" : "nfc", name.back() == 'C' ? UNORM2_COMPOSE : UNORM2_DECOMPOSE, status);
  std::string normal;
  icu::StringByteSink<std::string> sink(&normal);
  if (U_SUCCESS(status))
    normalizer->normalizeUTF8(0, {text.data(), static_cast<int32_t>(text.size())}, sink, nullptr, status);
  if (U_FAILURE(status)) Throw(sqlstate::kBadData, "cannot normalize the text: {}", u_errorName(status));
  return normal;
}

}  // namespace

void AddNormalForms(FunctionTable& table) {
  table.Add({
      {"normalize(text, text=NFC) text", KernelOf<Normalize>},
      {"is_normalized(text, text=NFC) bool", [](Text text, Text form) { return Normalize(text, form) == text; }},
  });
}

}  // namespace viewkeeper
