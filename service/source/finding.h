#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace viewkeeper {

// One thing that is amiss on the source's side.
struct Finding {
  enum class Severity : uint8_t {
    kWarning,  // The views are right today.
    kFault,    // The views are, or may silently become, wrong or stale.
  };

  Severity severity = Severity::kFault;
  std::string check;  // A short fixed name, for scripts and for the manual.
  std::string problem;
  std::string fix;
};

class Findings {
 public:
  void Fault(std::string check, std::string problem, std::string fix) {
    all_.push_back({Finding::Severity::kFault, std::move(check), std::move(problem), std::move(fix)});
  }
  void Warn(std::string check, std::string problem, std::string fix) {
    all_.push_back({Finding::Severity::kWarning, std::move(check), std::move(problem), std::move(fix)});
  }

  const std::vector<Finding>& all() const { return all_; }

 private:
  std::vector<Finding> all_;
};

}  // namespace viewkeeper
