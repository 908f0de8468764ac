// Fitness is a mean over boxes, so a crowded class gets several like anchors, and a rare one may be
// without an anchor. This moves the least used anchors to the boxes that nothing matches.
#pragma once

#include <vector>

#include "ops/summary.h"

namespace lagfast {

// How many of a group's boxes are to have a ratio match. `owed` keeps its old recall, and is met
// before `wanted`, which raises a low one.
struct Quota {
  int64_t owed;
  int64_t wanted;
};

struct ClassOfBoxes {
  SizeList boxes;
  Quota quota;
};

struct CoverageRules {
  int64_t owed_in_all;  // over all classes together
  float threshold;      // of a ratio match
  float least_area;     // an anchor is smaller only where a quota needs that
  bool afresh;          // meet the quotas with moved anchors alone, which escapes a dead end
};

// The layers, fine to coarse, with anchors moved one at a time until the quotas are met or no move
// helps. Each layer keeps its number of anchors, ascending by area.
std::vector<std::vector<Size>> cover(const std::vector<ClassOfBoxes>& classes,
                                     const std::vector<std::vector<Size>>& layers,
                                     const CoverageRules& rules);

}  // namespace lagfast
