#pragma once

#include "service/http/route.h"

namespace viewkeeper {

// /v1/views/NAME/rows: a page, or a stream of JSON lines.
HttpResponse Rows(const ApiCall& call);

// /v1/views/NAME/rows/KEY...
HttpResponse Row(const ApiCall& call);

}  // namespace viewkeeper
