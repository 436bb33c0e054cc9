#include "service/http/route.h"

namespace viewkeeper {

ViewReader Call::Read() const {
  Result<ViewReader> reader = site.engine.Read();
  if (!reader.ok()) throw HttpFailure{500, reader.error()};
  return std::move(*reader);
}

size_t Call::View(const ViewReader& reader) const {
  const Result<size_t> view = reader.FindView(target.segments[2].text);
  if (!view.ok()) throw HttpFailure{404, view.error()};
  return *view;
}

}  // namespace viewkeeper
