#pragma once

namespace viewkeeper {

class FunctionTable;

// Unicode normalization.
void AddNormalForms(FunctionTable& table);

}  // namespace viewkeeper
