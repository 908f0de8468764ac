// Exact scores of anchors on every box. Boxes with no area count for nothing.
#pragma once

#include <vector>

#include "formulas/tally.h"
#include "ops/summary.h"

namespace lagfast {

struct Population {
  const Size* anchors;  // (candidates, anchors_each), in back-end memory
  int64_t candidates;
  int anchors_each;
};

// Writes each candidate's mean fitness over the `with_area` boxes that have one.
void fitness(SizeList boxes, int64_t with_area, Population population, Objective objective,
             double* means /* (candidates,) */);

Tally tally(SizeList boxes, const LayeredAnchors& anchors, Objective objective);

LAGFAST_FORMULA double mean_of_fixed(uint64_t sum, int64_t count) {
  return static_cast<double>(sum) / (static_cast<double>(count) * kFixedOne);
}

}  // namespace lagfast
