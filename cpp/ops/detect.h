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

// Writes each image's rows in turn, (6 + masks) wide, by falling score, then row, then class.
// Returns how many each image has. A candidate whose box or score is not finite is left out.
std::vector<int> detect(const Predictions& predictions, const DetectSettings& settings,
                        const Reserve<float>& reserve);

}  // namespace lagfast
