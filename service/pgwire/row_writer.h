#pragma once

#include <optional>
#include <span>
#include <string>

#include "service/pgwire/field_codec.h"
#include "service/pgwire/message.h"
#include "service/session/sql_session.h"

namespace viewkeeper::pgwire {

// The messages that wait to be sent.
class Outbox {
 public:
  static constexpr size_t kFullBytes = 64 << 10;

  virtual ~Outbox() = default;
  // Empties `bytes`, waiting for the client if need be. Returns false if it has gone.
  virtual bool Drain() = 0;

  bool is_full() const { return bytes.size() >= kFullBytes; }

  std::string bytes;
};

// The formats of a list of parameters or columns: none for text throughout, one for all, or one for each.
class Formats {
 public:
  Formats() = default;
  explicit Formats(MessageReader& message);  // Throws a Failure.

  size_t size() const { return codes_.size(); }
  bool Suits(size_t count) const { return size() <= 1 || size() == count; }
  Format operator[](size_t index) const {
    if (size() == 1) index = 0;
    return index < size() ? static_cast<Format>(codes_[index]) : Format::kText;
  }

 private:
  std::string codes_;  // Unlike a vector, it holds a few without allocating.
};

// A RowDescription, or NoData.
void AppendDescription(const StatementShape& shape, const Formats& formats, std::string& out);

// Writes a DataRow for each row.
class RowWriter : public RowSink {
 public:
  static constexpr size_t kRowBytesMax = 32 << 20;

  // Unless `may_wait`, the outbox is never drained.
  RowWriter(std::span<const ResultColumn> columns, const Formats& formats, const SqlSession& session, Outbox& outbox,
            bool may_wait)
      : columns_(columns), formats_(formats), session_(session), outbox_(outbox), may_wait_(may_wait) {}

  bool Row(RowView row) override;

  uint64_t rows() const { return rows_; }
  const Status& status() const { return status_; }  // Why a row could not be written.

 private:
  std::span<const ResultColumn> columns_;
  const Formats& formats_;
  const SqlSession& session_;  // Its time zone may change between rows.
  Outbox& outbox_;
  const bool may_wait_;
  uint64_t rows_ = 0;
  Status status_;
};

}  // namespace viewkeeper::pgwire
