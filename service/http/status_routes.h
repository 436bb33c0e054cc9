#pragma once

#include "service/http/route.h"

// The status page, and what it asks for beyond /v1/views.
namespace viewkeeper {

HttpResponse Page(const Call& call);  // "/" and /page/FILE, which hold nothing of the views.
HttpResponse Samples(const Call& call);
HttpResponse ViewPlanGraph(const Call& call);
HttpResponse ViewErrors(const Call& call);

}  // namespace viewkeeper
