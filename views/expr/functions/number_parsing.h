#pragma once

namespace viewkeeper {

class FunctionTable;

// to_number().
void AddNumberParsing(FunctionTable& table);

}  // namespace viewkeeper
