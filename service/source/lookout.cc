#include "service/source/lookout.h"

#include <condition_variable>
#include <mutex>
#include <set>

#include "service/metrics/log.h"
#include "service/source/doctor.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::seconds kLookPeriod{1};

class Lookout {
 public:
  Lookout(const Engine& engine, const Monitor& monitor, KafkaOptions kafka)
      : engine_(engine),
        monitor_(monitor),
        kafka_(std::move(kafka)),
        patient_{.schema = engine.schema(), .tables = DeclaredTables(engine.schema().catalog())} {}

  void Look() {
    patient_.store = *engine_.status();
    Findings findings;
    if (!monitor_.OffsetLags(*patient_.store).empty() && !monitor_.kafka_outage() &&
        !std::exchange(has_seen_topics_, true)) {
      // It may lack the right to read the topics' settings.
      const Status looked = Catch([&] { ExamineTopics(patient_, kafka_, findings); });
      if (!looked.ok()) Log(LogLevel::kInfo, "the topics' settings were not checked: {}", looked.error().message);
    }
    if (monitor_.counts().null_as_default > 0 && !std::exchange(has_seen_defaults_, true))
      ReportNullsAsDefaults(patient_, findings);
    for (const Finding& finding : findings.all()) {
      const bool is_fault = finding.severity == Finding::Severity::kFault;
      Log(is_fault ? LogLevel::kWarning : LogLevel::kInfo, "[{}] {}\nfix: {}", finding.check, finding.problem,
          finding.fix);
    }
    for (const ViewStatus& view : patient_.store->views) {
      if (view.errors == 0) {
        failing_.erase(view.name);
      } else if (failing_.insert(view.name).second) {
        LogFirstError(view.name);
      }
    }
  }

 private:
  void LogFirstError(const std::string& name) const {
    Result<ViewReader> reader = engine_.Read();
    const Result<size_t> view = reader.ok() ? reader->FindView(name) : reader.error();
    const Result<std::vector<Error>> errors = view.ok() ? reader->Errors(*view, 1) : view.error();
    if (errors.ok() && !errors->empty()) LogText(LogLevel::kWarning, errors->front().ToString());
  }

  const Engine& engine_;
  const Monitor& monitor_;
  const KafkaOptions kafka_;
  Patient patient_;
  bool has_seen_topics_ = false;
  bool has_seen_defaults_ = false;
  std::set<std::string> failing_;
};

}  // namespace

std::jthread StartLookout(const Engine& engine, const Monitor& monitor, KafkaOptions kafka) {
  kafka.question_timeout = std::chrono::seconds(2);  // A stop waits for the answer.
  return std::jthread([lookout = Lookout(engine, monitor, std::move(kafka))](const std::stop_token& stop) mutable {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    while (!std::condition_variable_any().wait_for(lock, stop, kLookPeriod, [&] { return stop.stop_requested(); }))
      lookout.Look();
  });
}

}  // namespace viewkeeper
