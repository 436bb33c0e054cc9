#pragma once

namespace viewkeeper {

// SQLite does not notice a flipped bit, which in an index hides rows. But its format lets each page end in bytes that
// it leaves alone, so other programs read a file with checksums there as they read any other.
//
//   page = SQLite's bytes | XXH3 of them, plus their offset (8 bytes, big-endian)
//
// Pages carry zeros there in memory and in the log, whose frames have checksums of their own. Zeros pass unchecked,
// because another program that opens the file for writing may copy the log into it.
inline constexpr int kPageChecksumBytes = 8;

// The name of a VFS, over the default one, that keeps checksums in each database that reserves those bytes.
// Reading a page that does not match fails with SQLITE_IOERR_DATA. Logs are opened with OpenGatheredLog().
const char* PageChecksumVfs();

}  // namespace viewkeeper
