// The search for anchors, written once for every back end: summarise, explore, polish.
#pragma once

#include <vector>

#include "formulas/evolution.h"
#include "ops/summary.h"

namespace lagfast {

struct SearchSettings {
  Objective objective;
  Floor floor;
  int64_t generations;  // of exploration; 0 returns the start as it is
  uint64_t seed;
};

// Layered Anchor Generation: counts[j] distinct anchors for layer j, ascending by area. With no
// layering, it is the baseline: k-means over all boxes, and one count. Some box must have an area.
std::vector<std::vector<Size>> search_anchors(SizeList boxes, const Layering& layering,
                                              const std::vector<int>& counts,
                                              const SearchSettings& settings);

}  // namespace lagfast
