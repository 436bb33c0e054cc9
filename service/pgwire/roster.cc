#include "service/pgwire/roster.h"

namespace viewkeeper::pgwire {

Roster::~Roster() {
  std::unique_lock lock(mutex_);
  thinned_.wait(lock, [&] { return backends_ == 0; });
}

Roster::Seat Roster::Join(const Login& login, Wake wake) {
  CancelKey key{.secret = static_cast<int32_t>(ReadBigEndian(RandomBytes(sizeof(CancelKey::secret))))};
  const std::lock_guard lock(mutex_);
  if (backends_ >= backends_max_)
    Throw(sqlstate::kTooManyConnections, "too many queries of departed clients are still ending");
  do {
    last_process_id_ = last_process_id_ % INT32_MAX + 1;
  } while (members_.contains(last_process_id_));
  key.process_id = last_process_id_;
  const std::shared_ptr<Backend> backend(new Backend(service_, login, key, activity_, std::move(wake)),
                                         [this](Backend* unused) { Destroy(unused); });
  ++backends_;
  members_[key.process_id] = {key.secret, backend};
  ++activity_.sessions_open;
  return {key.process_id, backend.get()};
}

void Roster::Leave(int32_t process_id) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Backend> backend = std::move(members_.extract(process_id).mapped().backend);
  --activity_.sessions_open;
  lock.unlock();
  backend->Abandon();
}

void Roster::Destroy(Backend* backend) {
  delete backend;
  const std::lock_guard lock(mutex_);
  --backends_;
  thinned_.notify_all();
}

void Roster::Cancel(CancelKey key) {
  const std::lock_guard lock(mutex_);
  const auto found = members_.find(key.process_id);
  if (found != members_.end() && found->second.secret == key.secret) found->second.backend->Interrupt();
}

void Roster::Dismiss(std::chrono::milliseconds patience) {
  is_dismissed_ = true;
  std::unique_lock lock(mutex_);
  for (const auto& [process_id, member] : members_) member.backend->WakeUp();
  thinned_.wait_for(lock, patience, [&] { return members_.empty(); });
}

}  // namespace viewkeeper::pgwire
