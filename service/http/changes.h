#pragma once

#include "service/http/route.h"

namespace viewkeeper {

// /v1/views/NAME/changes, as server-sent events.
HttpResponse Changes(const Call& call);

// /v1/views/NAME/history/KEY...
HttpResponse RowHistory(const Call& call);

}  // namespace viewkeeper
