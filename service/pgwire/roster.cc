#include "service/pgwire/roster.h"

namespace viewkeeper::pgwire {

Roster::Seat Roster::Join(const Login& login, Wake wake) {
  CancelKey key{.secret = static_cast<int32_t>(ReadBigEndian(RandomBytes(sizeof(CancelKey::secret))))};
  const std::lock_guard lock(mutex_);
  do {
    last_process_id_ = last_process_id_ % INT32_MAX + 1;
  } while (members_.contains(last_process_id_));
  key.process_id = last_process_id_;
  const auto backend = std::make_shared<Backend>(service_, login, key, activity_, std::move(wake));
  members_[key.process_id] = {key.secret, backend};
  ++activity_.sessions_open;
  return {key.process_id, backend.get()};
}

void Roster::Leave(int32_t process_id) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Backend> backend = std::move(members_.extract(process_id).mapped().backend);
  --activity_.sessions_open;
  if (members_.empty()) emptied_.notify_all();
  lock.unlock();
  if (!backend->has_thread()) return;
  backend->Abandon();
  sweeper_.Post([last_owner = std::move(backend)] {});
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
  emptied_.wait_for(lock, patience, [&] { return members_.empty(); });
}

}  // namespace viewkeeper::pgwire
