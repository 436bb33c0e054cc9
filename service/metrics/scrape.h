#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <string_view>
#include <vector>

namespace viewkeeper {

// The samples of one scrape. Each belongs to the family that was named last.
class Scrape {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  Scrape& Family(prometheus::MetricType type, std::string_view name, std::string_view help);
  Scrape& Gauge(std::string_view name, std::string_view help) {
    return Family(prometheus::MetricType::Gauge, name, help);
  }
  Scrape& Counter(std::string_view name, std::string_view help) {
    return Family(prometheus::MetricType::Counter, name, help);
  }

  // These are given to each sample from now on.
  void SetCommonLabels(Labels labels) { common_labels_ = std::move(labels); }

  template <typename Number>
  Scrape& Add(Number number, const Labels& labels = {}) {
    const auto value = static_cast<double>(number);
    return AddSample({.label = labels, .counter = {value}, .gauge = {value}});
  }
  Scrape& AddSample(prometheus::ClientMetric sample);

  // Prometheus's text format.
  std::string Text() const;

 private:
  std::vector<prometheus::MetricFamily> families_;
  size_t current_ = 0;
  Labels common_labels_;
};

inline constexpr std::string_view kMetricsContentType = "text/plain; version=0.0.4; charset=utf-8";

}  // namespace viewkeeper
