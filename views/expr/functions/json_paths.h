#pragma once

namespace viewkeeper {

class FunctionTable;

// There is no jsonpath type: a path is a constant text.
void AddJsonPathFunctions(FunctionTable& table);

}  // namespace viewkeeper
