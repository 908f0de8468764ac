// Predictions, raw or decoded, to final detections. Raw rows are decoded only if they score.
#pragma once

#include <vector>

#include "formulas/candidates.h"
#include "ops/decode.h"
#include "ops/nms.h"

namespace lagfast {

struct DetectSettings {
  float confidence;  // objectness and score must both be above it
  double iou_threshold;
  bool multi_label, agnostic;
  std::vector<uint8_t> wanted;  // (classes,), or empty for all
  int max_detections;
};

struct Detected {
  std::vector<int> counts;  // of each image
  // What shows that the predictions are not what they were declared to be.
  float best_score;
  bool had_sigmoid;
};

// Writes each image's detections in turn, (6 + masks) wide, by falling score, then row, then class;
// and, if `reserve_rows` is given, the row that each came from. A candidate whose box or score is
// not finite is left out.
Detected detect(const Predictions& predictions, const DetectSettings& settings,
                const Reserve<float>& reserve, const Reserve<int64_t>& reserve_rows);

// Calls visit(shape, rule, deviations), with a shape only for its type.
template <class Visit>
auto with_shape(RowFormat format, double threshold, const Visit& visit) {
  if (!format.rotated) return visit(Box<float>{}, upright_rule<float>(threshold), 0.0);
  const Rule<double> rule = gaussian_rule(threshold);
  return visit(Gaussian{}, rule, deviations_for(rule.cutoff));
}

}  // namespace lagfast
