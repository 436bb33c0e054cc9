#pragma once

#include "service/http/route.h"

namespace viewkeeper {

// An OpenAPI 3.1 description, with paths and a row schema for each view.
HttpResponse OpenApi(const ApiCall& call);

}  // namespace viewkeeper
