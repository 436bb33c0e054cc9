#include "views/sql/parser_stack.h"

#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>

#include "views/sql/limits.h"

namespace viewkeeper::sql {
namespace {

// Unpacking takes under 2 KB for each level of the tree. Only the pages that are touched cost memory.
constexpr size_t kParserStackBytes = kChainTokensMax / 1000 * (size_t{6} << 20);

// `body` outlives the thread.
pthread_t StartDeepThread(std::function<void()>& body) {
  const auto run = [](void* argument) -> void* {
    (*static_cast<std::function<void()>*>(argument))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kParserStackBytes);
  pthread_t thread{};
  const int failure = pthread_create(&thread, &attributes, run, &body);
  pthread_attr_destroy(&attributes);
  if (failure == 0) return thread;
  Throw(
      MakeError(sqlstate::kOutOfResources, "cannot start the SQL parser: {}", std::generic_category().message(failure))
          .WithHint("raise the limits on threads and virtual memory"));
}

// Never destroyed, since its thread never ends.
class LibraryThread {
 public:
  LibraryThread() { pthread_detach(StartDeepThread(serve_)); }

  // One caller at a time.
  void Run(const std::function<void()>& call) {
    std::unique_lock lock(mutex_);
    call_ = &call;
    changed_.notify_one();
    changed_.wait(lock, [&] { return call_ == nullptr; });
  }

 private:
  [[noreturn]] void Serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return call_ != nullptr; });
      (*call_)();
      call_ = nullptr;
      changed_.notify_one();
    }
  }

  std::function<void()> serve_ = [this] { Serve(); };
  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* call_ = nullptr;
};

}  // namespace

Status RunOnParserStack(const std::function<void()>& body) {
  std::exception_ptr thrown;
  std::function<void()> guarded = [&] {
    try {
      body();
    } catch (...) {
      thrown = std::current_exception();
    }
  };
  return Catch([&] {
    pthread_join(StartDeepThread(guarded), nullptr);
    if (thrown) std::rethrow_exception(thrown);
  });
}

void RunOnLibraryThread(const std::function<void()>& call) {
  static std::mutex turn;
  static LibraryThread* thread = nullptr;
  static pid_t process = 0;  // A forked child has none of its parent's threads.
  const std::lock_guard lock(turn);
  if (process != getpid()) thread = new LibraryThread;
  process = getpid();
  thread->Run(call);
}

}  // namespace viewkeeper::sql
