// The inner loops that score anchors on every box. scoring.cpp is compiled for each SIMD level.
#pragma once

#include "cpu/leaves/size_tile.h"
#include "formulas/tally.h"

namespace lagfast {

// The sizes whose ratio match with an anchor is above the threshold, ends included.
struct Catchment {
  Size smallest, largest;
};

// Each takes at most kTile boxes.
struct ScoringLeaves {
  void (*add_fitness)(const Size* boxes, int count, const Size* population, int candidates,
                      int anchors_each, Objective objective, uint64_t* sums /* (candidates,) */);
  void (*add_tally)(const Size* boxes, int count, const LayeredAnchors& anchors,
                    const Catchment* catchments, Objective objective, Tally& tally);
};

}  // namespace lagfast
