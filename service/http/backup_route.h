#pragma once

#include "service/http/route.h"

namespace viewkeeper {

HttpResponse Backup(const Call& call);

}  // namespace viewkeeper
