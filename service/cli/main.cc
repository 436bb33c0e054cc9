#include <unistd.h>

#include "service/cli/command.h"

// jemalloc's settings. By default it makes four arenas for each core and keeps freed pages for ten seconds, none of
// which the memory budget can see.
extern "C" {
const char* malloc_conf = "narenas:2,dirty_decay_ms:1000";
}

int main(int argc, char** argv) { return viewkeeper::RunCommandLine(argc, argv, environ); }
