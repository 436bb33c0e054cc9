#include "views/value/conventions.h"

#include "views/value/collation.h"
#include "views/value/time_zone.h"

namespace viewkeeper {

Conventions::Conventions() : time_zone_name_("UTC"), time_zone_(std::make_shared<const TimeZone>()) {}

Result<Conventions> Conventions::Make(const std::string& time_zone, const std::string& locale) {
  return Catch([&] {
    Conventions conventions;
    if (!locale.empty()) conventions.locale_ = FindCollation(locale);
    if (time_zone.empty()) return conventions;
    const std::optional<TimeZone> zone = TimeZone::FindNamed(time_zone);
    if (!zone) {
      Throw(MakeError(sqlstate::kBadParameter, "time zone \"{}\" not recognized", time_zone)
                .WithHint("use a name from the tzdata package, such as UTC or America/Sao_Paulo"));
    }
    conventions.time_zone_name_ = time_zone;
    conventions.time_zone_ = std::make_shared<const TimeZone>(*zone);
    return conventions;
  });
}

}  // namespace viewkeeper
