#include <unistd.h>

#include "service/cli/command.h"

int main(int argc, char** argv) { return viewkeeper::RunCommandLine(argc, argv, environ); }
