#include "service/ingest/capture_source.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace viewkeeper {
namespace {

constexpr size_t kReadBytes = size_t{128} << 10;
constexpr int kWaitMs = 100;
constexpr std::string_view kStandardInput = "-";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kGzipMagic = "\x1F\x8B";

Error CannotRead(const std::string& path) {
  return MakeError(sqlstate::kIo, "cannot read the capture {}: {}", path, std::generic_category().message(errno))
      .WithHint("give files that `kcat -J` wrote, or - for standard input");
}

}  // namespace

Status CaptureSource::CheckReadable(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (path != kStandardInput && access(path.c_str(), R_OK) != 0) return CannotRead(path);
  }
  return {};
}

Delivery CaptureSource::Poll(const Sequencer& /*sequencer*/, bool may_wait) {
  std::optional<std::string_view> line;
  while (!(line = TakeLine())) {
    if (file_ < 0 && files_opened_ == paths_.size()) return {.is_last = true};
    const Result<bool> has_read = ReadMore(may_wait);
    if (!has_read.ok()) return {.fault = has_read.error()};
    if (!*has_read) return {};
  }
  Result<Record> record = parser_.Parse(*line);
  if (!record.ok()) {
    Error error = Locate(record.error());
    if (line->starts_with(kGzipMagic)) error.hint = "the file is compressed: zcat FILE | viewkeeper replay ... -";
    return {.fault = std::move(error)};
  }
  record_ = *record;
  return {.records = {&record_, 1}, .has_more = true};
}

Error CaptureSource::Locate(Error error) const {
  const std::string& path = paths_[files_opened_ - 1];
  error.place = fmt::format("{}:{}{}{}", path == kStandardInput ? "standard input" : path, line_number_,
                            error.place.empty() ? "" : ": ", error.place);
  return error;
}

std::optional<std::string_view> CaptureSource::TakeLine() {
  for (size_t end = 0; (end = buffer_.find('\n', searched_)) != std::string::npos;) {
    std::string_view line = std::string_view(buffer_).substr(taken_, end - taken_);
    taken_ = searched_ = end + 1;
    ++line_number_;
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    if (line.find_first_not_of(" \t\r") != std::string_view::npos) return line;
  }
  searched_ = buffer_.size();
  return std::nullopt;
}

Result<bool> CaptureSource::ReadMore(bool may_wait) {
  if (file_ < 0) {
    const std::string& path = paths_[files_opened_++];
    file_ = path == kStandardInput ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file_ < 0) return CannotRead(path);
    line_number_ = 0;
  }
  pollfd wanted{.fd = file_, .events = POLLIN};
  if (poll(&wanted, 1, may_wait ? kWaitMs : 0) <= 0) return false;

  buffer_.erase(0, taken_);
  searched_ -= std::exchange(taken_, 0);
  const size_t kept = buffer_.size();
  if (kept > kCaptureLineBytesMax) {
    ++line_number_;
    return Locate(MakeError(sqlstate::kLimitExceeded, "the line is longer than {} MiB", kCaptureLineBytesMax >> 20)
                      .WithHint("a capture has one record on each line"));
  }
  buffer_.resize(kept + kReadBytes);
  const ssize_t size = read(file_, buffer_.data() + kept, kReadBytes);
  if (size < 0) return CannotRead(paths_[files_opened_ - 1]);
  buffer_.resize(kept + static_cast<size_t>(size));
  if (size == 0) {
    CloseFile();
    if (kept > 0) buffer_.push_back('\n');
  }
  return true;
}

void CaptureSource::CloseFile() {
  if (file_ >= 0) close(std::exchange(file_, -1));
}

}  // namespace viewkeeper
