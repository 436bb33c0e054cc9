#pragma once

#include <memory>
#include <string>

#include "views/base/error.h"

namespace viewkeeper {

class TimeZone;

// The source database's settings that change what SQL returns. Cheap to copy, and safe to share between threads.
class Conventions {
 public:
  Conventions();  // UTC and C.UTF-8.
  static Result<Conventions> Make(const std::string& time_zone, const std::string& locale);

  const std::string& time_zone_name() const { return time_zone_name_; }
  const TimeZone& time_zone() const { return *time_zone_; }
  const std::string& locale() const { return locale_; }  // Empty for C.UTF-8.

 private:
  std::string time_zone_name_;
  std::shared_ptr<const TimeZone> time_zone_;
  std::string locale_;
};

}  // namespace viewkeeper
