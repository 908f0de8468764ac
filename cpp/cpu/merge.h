// Joins the detections of overlapping tiles into one set. Only the CPU has this op.
#pragma once

#include <vector>

#include "formulas/overlap.h"

namespace lagfast::cpu {

struct Detection {
  Box<double> box;
  double score, label;
};

struct Tiles {
  const Detection* detections;  // tile after tile, each counted from its window's corner
  const int64_t* counts;        // (count,), which add up to less than 2^31
  const Box<double>* windows;   // (count,)
  int64_t count;
};

// In the scene's pixels, by falling score. A row with a NaN or an infinity is left out.
// docs/aerial.md has the rules.
std::vector<Detection> merge_tiles(const Tiles& tiles, double threshold, bool agnostic);

}  // namespace lagfast::cpu
