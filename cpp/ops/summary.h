// Passes over all boxes that reduce them to something small.
//
// The search calls these ops, and those of score.h and evolve.h, without knowing their back end.
// Both back ends define them, under the header's stem, and a Python module links one of the two.
// Pointers to bulk data are in that back end's memory.
#pragma once

#include <vector>

#include "formulas/layers.h"

namespace lagfast {

struct SizeList {
  const Size* sizes;  // (count,)
  int64_t count;      // below 2^31
};

constexpr int64_t kNoRow = INT64_MAX;

struct Census {
  int64_t first_invalid;  // the first row that fails is_valid, or kNoRow
  int64_t with_area;
  int64_t normalised;  // of those, the ones that pass looks_normalised
};

// Every other op expects boxes that passed this.
Census take_census(SizeList boxes);

struct Cell {
  uint64_t key;
  uint64_t count;
  uint64_t w_sum, h_sum;  // of the boxes' grid points
};

// The occupied cells, in no particular order. Boxes with no area are left out.
std::vector<Cell> summarise(SizeList boxes, const Layering& layering, SizeGrid grid);

}  // namespace lagfast
