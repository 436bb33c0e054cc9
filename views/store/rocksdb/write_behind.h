#pragma once

#include "views/store/rocksdb/wrap_files.h"

namespace viewkeeper {

// Hands each append to the kernel on a second thread, while the caller makes the next. A fault is reported by the next
// append, sync or close.
WrittenFile WriteBehind(WrittenFile file);

}  // namespace viewkeeper
