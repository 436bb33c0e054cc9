#include "service/metrics/scrape.h"

#include <prometheus/text_serializer.h>

#include <algorithm>

namespace viewkeeper {

Scrape& Scrape::Family(prometheus::MetricType type, std::string_view name, std::string_view help) {
  const std::string full_name = "viewkeeper_" + std::string(name);
  current_ =
      static_cast<size_t>(std::ranges::find(families_, full_name, &prometheus::MetricFamily::name) - families_.begin());
  if (current_ == families_.size()) families_.push_back({full_name, std::string(help), type});
  return *this;
}

Scrape& Scrape::AddSample(prometheus::ClientMetric sample) {
  sample.label.insert(sample.label.begin(), common_labels_.begin(), common_labels_.end());
  families_[current_].metric.push_back(std::move(sample));
  return *this;
}

std::string Scrape::Text() const { return prometheus::TextSerializer().Serialize(families_); }

}  // namespace viewkeeper
