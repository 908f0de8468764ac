// Joins the detections of overlapping tiles into one set. Only the CPU has this op.
#pragma once

#include <vector>

#include "formulas/quads.h"

namespace lagfast::cpu {

struct Tiles {
  const double* rows;  // (N, columns_of(format) + 2): a box from its window's corner, score, class
  BoxFormat format;
  const int64_t* counts;       // (count,) rows of each tile, which add up to N, below 2^31
  const Box<double>* windows;  // (count,)
  int64_t count;
};

// Rows of the same form, in the scene's pixels, by falling score. A row with a NaN or an infinity
// is left out. docs/aerial.md has the rules. If `group_of` is given, each row that shapes a result
// gets that result's index there.
std::vector<double> merge_tiles(const Tiles& tiles, double threshold, bool agnostic,
                                int64_t* group_of = nullptr);

}  // namespace lagfast::cpu
