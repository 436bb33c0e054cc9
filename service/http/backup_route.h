#pragma once

#include "service/http/route.h"

namespace viewkeeper {

HttpResponse Backup(const ApiCall& call);

}  // namespace viewkeeper
