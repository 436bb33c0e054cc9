#include "service/session/row_stream.h"

#include <system_error>

#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

constexpr size_t kStreamsMax = 128;
constexpr size_t kBatchBytes = 64 << 10;

}  // namespace

RowStream::RowStream(std::unique_ptr<Execution> execution) : execution_(std::move(execution)) {
  std::atomic<size_t>& open = execution_->session().service.open_streams;
  const auto refuse = [&](std::string_view cause) {
    --open;
    Throw(MakeError("53400", "cannot open another cursor or suspended portal: {}", cause)
              .WithHint("close those that are no longer read, or end their transactions"));
  };
  if (++open > kStreamsMax) refuse(fmt::format("{} are open", kStreamsMax));
  try {
    thread_ = std::thread([this] { Produce(); });
  } catch (const std::system_error& error) {
    refuse(error.what());
  }
}

RowStream::~RowStream() {
  wanted_ = 0;
  if (!outcome_) Switch(true);
  thread_.join();
  --execution_->session().service.open_streams;
}

void RowStream::Switch(bool to_producer) {
  std::unique_lock lock(mutex_);
  producing_ = to_producer;
  turn_changed_.notify_one();
  if (!outcome_) turn_changed_.wait(lock, [&] { return producing_ != to_producer; });
}

void RowStream::Produce() {
  {
    std::unique_lock lock(mutex_);
    turn_changed_.wait(lock, [&] { return producing_; });
  }
  std::string encoded;
  const auto add = [&](RowView row) {
    encoded.clear();
    AppendRow(row, encoded);
    AppendSized(encoded, batch_);
    if (--wanted_ == 0 || batch_.size() >= kBatchBytes) Switch(false);
    return wanted_ > 0;
  };
  outcome_ = wanted_ == 0 ? Status() : Catch([&] { execution_->Run(add); });
  Switch(false);
}

bool RowStream::Take(uint64_t count, ViewReader::RowVisitor visit) {
  std::vector<Value> row;
  for (wanted_ = count; wanted_ > 0 && !outcome_;) {
    batch_.clear();
    Switch(true);
    for (ByteReader reader(batch_); !reader.done();) {
      DecodeRow(reader.Sized(), row);
      visit(row);
    }
  }
  if (outcome_) outcome_->OrThrow();
  return !outcome_;
}

}  // namespace viewkeeper
