#pragma once

#include <sqlite3.h>

namespace viewkeeper {

// SQLite writes its log with two calls for each page, neither aligned, which costs more than the bytes do. A log opened
// here gathers adjacent writes until it is next used otherwise. With synchronous = FULL that is the commit's sync, and
// no reader learns of a page before it.
int OpenGatheredLog(sqlite3_vfs& base, const char* name, sqlite3_file* file, int flags, int* flags_granted);

// What it adds to the size of `base`'s files.
int GatheredLogBytes();

}  // namespace viewkeeper
