#include "service/http/route.h"

namespace viewkeeper {

ViewReader ApiCall::Read() const {
  Result<ViewReader> reader = site.engine.Read();
  if (!reader.ok()) throw HttpFailure{500, reader.error()};
  return std::move(*reader);
}

size_t ApiCall::View(const ViewReader& reader) const {
  const Result<size_t> view = reader.FindView(target.segments[2].text);
  if (!view.ok()) throw HttpFailure{404, view.error()};
  return *view;
}

}  // namespace viewkeeper
