#include "service/pgwire/backend.h"

#include <system_error>
#include <thread>

#include "service/access/workers.h"

namespace viewkeeper::pgwire {
namespace {

constexpr std::chrono::seconds kThreadIdleTime{10};

}  // namespace

Backend::Backend(SqlService& service, const Login& login, CancelKey key, PgActivity& activity, Wake wake)
    : wake_(std::move(wake)), conversation_(service, login, key, *this, activity) {}

void Backend::Take(char type, std::string_view body) {
  if (conversation_.Answer(type, body, Conversation::Pace::kQuick)) return;
  std::unique_lock lock(mutex_);
  try {
    if (!has_thread_) std::thread([self = shared_from_this()] { self->Work(); }).detach();
  } catch (const std::system_error& error) {
    Throw(sqlstate::kOutOfResources, "cannot start a thread for the query: {}", error.code().message());
  }
  has_thread_ = true;
  is_working_ = true;
  job_ = Job{type, std::string(body)};
  lock.unlock();
  changed_.notify_one();
}

void Backend::Work() {
  LowerThreadPriority();
  std::unique_lock lock(mutex_);
  while (changed_.wait_for(lock, kThreadIdleTime, [&] { return job_ || is_abandoned_; }) && job_ && !is_abandoned_) {
    const Job job = std::move(*job_);
    lock.unlock();
    conversation_.Answer(job.type, job.body, Conversation::Pace::kPatient);
    lock.lock();
    job_.reset();
    lock.unlock();
    wake_();
    lock.lock();
  }
  has_thread_ = false;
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
    is_working_ = job_.has_value();
  }
  changed_.notify_one();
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
  conversation_.Abandon();
  changed_.notify_one();
}

}  // namespace viewkeeper::pgwire
