// The integer totals behind a report.
#pragma once

#include "formulas/layers.h"

namespace lagfast {

struct LayeredAnchors {
  Layering layering;
  int first[kMaxLayers + 1];  // layer j has the anchors from first[j] up to first[j + 1]
  Size sizes[kMaxAnchors];
};

struct SizeTally {
  uint64_t boxes;
  uint64_t recalled;  // boxes with a ratio match above the threshold
  uint64_t matches;   // such pairs of box and anchor
  uint64_t best_iou;
  uint64_t fitness;
};

// Counters only, so that two tallies add up word by word. Sums of scores are in fixed point.
struct Tally {
  SizeTally by_size[kCocoSizes];
  uint64_t layer_fitness[kMaxLayers];
  // By ratio, boxes that match any of its anchors. By IoU, those whose best anchor is its.
  uint64_t layer_trained[kMaxLayers];
  uint64_t wins[kMaxAnchors];  // boxes of its layer that an anchor fits best; ties go to the first
};

constexpr int kTallyWords = sizeof(Tally) / sizeof(uint64_t);

}  // namespace lagfast
