#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/cdc/capture.h"
#include "service/ingest/record_source.h"

namespace viewkeeper {

// The records in capture files, one file after another. "-" is standard input.
class CaptureSource : public RecordSource {
 public:
  // Refuses a file that cannot be read before anything is applied.
  static Status CheckReadable(const std::vector<std::string>& paths);

  explicit CaptureSource(std::vector<std::string> paths) : paths_(std::move(paths)) {}
  CaptureSource(const CaptureSource&) = delete;
  CaptureSource& operator=(const CaptureSource&) = delete;
  ~CaptureSource() override { CloseFile(); }

  Delivery Poll(const Sequencer& sequencer, bool may_wait) override;
  Error Locate(Error error) const override;

 private:
  std::optional<std::string_view> TakeLine();
  // Says whether there was anything to read, or an end.
  Result<bool> ReadMore(bool may_wait);
  void CloseFile();

  const std::vector<std::string> paths_;
  size_t files_opened_ = 0;
  int file_ = -1;
  int64_t line_number_ = 0;
  std::string buffer_;
  size_t taken_ = 0;     // The buffer's bytes before this have been handed out,
  size_t searched_ = 0;  // and those before this hold no further line break.
  CaptureParser parser_;
  Record record_;
};

}  // namespace viewkeeper
