#include "service/pgwire/row_writer.h"

#include "views/base/attempt.h"

namespace viewkeeper::pgwire {

Formats::Formats(MessageReader& message) {
  for (uint16_t left = message.Count(); left > 0; --left) {
    const uint16_t code = message.Count();
    if (code > static_cast<uint16_t>(Format::kBinary)) {
      Throw(sqlstate::kBadParameter, "unsupported format code: {}", code);
    }
    codes_.push_back(static_cast<char>(code));
  }
}

void AppendDescription(const StatementShape& shape, const Formats& formats, std::string& out) {
  if (!shape.returns_rows) return AppendEmptyMessage('n', out);
  AppendMessage('T', out, [&] {
    AppendBigEndian<2>(shape.columns.size(), out);
    for (size_t i = 0; i < shape.columns.size(); ++i) {
      const ResultColumn& column = shape.columns[i];
      char details[18];
      WriteBigEndian<4>(column.table, &details[0]);
      WriteBigEndian<2>(column.number, &details[4]);
      WriteBigEndian<4>(column.wire.oid, &details[6]);
      WriteBigEndian<2>(column.wire.length, &details[10]);
      WriteBigEndian<4>(column.wire.modifier, &details[12]);
      WriteBigEndian<2>(static_cast<uint16_t>(formats[i]), &details[16]);
      AppendString(column.name, out);
      out.append(details, sizeof(details));
    }
  });
}

bool RowWriter::Row(RowView row) {
  if (outbox_.is_full()) Attempt::GiveUpIfRunning();
  std::string& out = outbox_.bytes;
  const size_t start = out.size();
  status_ = Catch([&] {
    AppendMessage('D', out, [&] {
      AppendBigEndian<2>(columns_.size(), out);
      for (size_t i = 0; i < columns_.size(); ++i) {
        AppendField(columns_[i].type, columns_[i].wire.oid, formats_[i], row[i], session_.conventions(), out);
        if (out.size() - start > kRowBytesMax) {
          Throw(MakeError(sqlstate::kLimitExceeded, "a row exceeds the limit of {} bytes", kRowBytesMax)
                    .WithHint("select fewer or smaller columns"));
        }
      }
    });
  });
  if (!status_.ok()) {
    out.resize(start);
    return false;
  }
  ++rows_;
  return !may_wait_ || !outbox_.is_full() || outbox_.Drain();
}

}  // namespace viewkeeper::pgwire
