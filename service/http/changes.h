#pragma once

#include "service/http/route.h"

namespace viewkeeper {

// /v1/views/NAME/changes, as server-sent events.
HttpResponse Changes(const ApiCall& call);

// /v1/views/NAME/history/KEY...
HttpResponse RowHistory(const ApiCall& call);

}  // namespace viewkeeper
