#pragma once

#include "service/http/route.h"

namespace viewkeeper {

HttpResponse Rows(const Call& call);
HttpResponse Row(const Call& call);

}  // namespace viewkeeper
