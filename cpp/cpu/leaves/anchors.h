// The inner loops of the anchor ops. anchors.cpp is compiled once for each SIMD level.
#pragma once

#include "formulas/evolution.h"
#include "formulas/tally.h"
#include "ops/summary.h"

namespace lagfast {

// Boxes that are worked on together. Their fixed-point scores sum within 32 bits.
constexpr int kTile = 512;

struct AnchorLeaves {
  // Rows are counted from `boxes`.
  Census (*census)(const Size* boxes, int count);
  // For at most kTile boxes. A box with no area gets key 0.
  void (*locate)(const Size* boxes, int count, const Layering& layering, SizeGrid grid,
                 SizePoint* points, uint64_t* keys);
  // Returns the start's final fitness.
  int32_t (*evolve)(const Cloud& cloud, uint64_t key, const EvolutionRules& rules, Gene* genes,
                    int anchors, int32_t* scratch /* (anchors + 2, cloud.count) */);
  // For at most kTile boxes.
  void (*add_fitness)(const Size* boxes, int count, const Size* population, int candidates,
                      int anchors_each, Objective objective, uint64_t* sums /* (candidates,) */);
  // For at most kTile boxes.
  void (*add_tally)(const Size* boxes, int count, const LayeredAnchors& anchors,
                    Objective objective, Tally& tally);
  void (*wh_iou)(const Size* boxes, int64_t count, const Size* anchors, int64_t anchor_count,
                 float* ious /* (count, anchor_count) */);
};

}  // namespace lagfast
