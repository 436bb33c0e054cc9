#include "service/pgwire/backend.h"

#include <system_error>

namespace viewkeeper::pgwire {
namespace {

constexpr std::chrono::milliseconds kInterruptPeriod{10};

}  // namespace

Backend::Backend(SqlService& service, const Login& login, CancelKey key, PgActivity& activity, Wake wake)
    : wake_(std::move(wake)), conversation_(service, login, key, *this, activity) {}

Backend::~Backend() {
  Abandon();
  std::unique_lock lock(mutex_);
  // An interrupt that comes before its statement has started is lost.
  while (!changed_.wait_for(lock, kInterruptPeriod, [&] { return !is_running_; })) Interrupt();
}

void Backend::Take(char type, std::string_view body) {
  if (conversation_.Answer(type, body, Conversation::Pace::kQuick)) return;
  try {
    if (!thread_) thread_ = std::make_unique<Workers>(1);
  } catch (const std::system_error& error) {
    Throw("53000", "cannot start a thread for the query: {}", error.code().message());
  }
  is_working_ = true;
  is_running_ = true;
  thread_->Post([this, type, copy = std::string(body)] { Work(type, copy); });
}

void Backend::Work(char type, const std::string& body) {
  conversation_.Answer(type, body, Conversation::Pace::kPatient);
  {
    const std::lock_guard lock(mutex_);
    is_running_ = false;
  }
  changed_.notify_all();
  wake_();
}

bool Backend::Drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return ready_.empty() || is_abandoned_; });
  if (is_abandoned_) return false;
  ready_.swap(bytes);
  lock.unlock();
  wake_();
  return true;
}

void Backend::Collect(std::string& output) {
  {
    const std::lock_guard lock(mutex_);
    if (!ready_.empty()) output = std::exchange(ready_, {});
    is_working_ = is_running_;
  }
  changed_.notify_all();
}

void Backend::MoveAnswersTo(std::string& output) {
  if (output.empty()) return output.swap(bytes);
  output += std::exchange(bytes, {});
}

void Backend::Abandon() {
  {
    const std::lock_guard lock(mutex_);
    is_abandoned_ = true;
  }
  changed_.notify_all();
  Interrupt();
}

}  // namespace viewkeeper::pgwire
