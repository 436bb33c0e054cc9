#pragma once

#include "service/http/route.h"

// The status page, and what it asks for beyond /v1/views.
namespace viewkeeper {

HttpResponse Page(const ApiCall& call);  // "/" and /page/FILE, which hold nothing of the views.
HttpResponse Samples(const ApiCall& call);
HttpResponse ViewPlanGraph(const ApiCall& call);
HttpResponse ViewErrors(const ApiCall& call);

}  // namespace viewkeeper
