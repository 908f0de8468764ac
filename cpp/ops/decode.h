// Raw heads to rows of centre, size, objectness, class probabilities and mask coefficients.
#pragma once

#include <vector>

#include "formulas/decoding.h"

namespace lagfast {

struct Predictions {
  std::vector<Slab> slabs;  // in row order; the table is in host memory, and its data is not
  RowFormat format;
  int64_t images;

  int rows() const { return slabs.empty() ? 0 : slabs.back().first_row + slabs.back().rows; }
};

// Every slab is raw. Returns whether the heads have had their sigmoid, if that can be told at once.
bool decode(const Predictions& predictions, float* rows /* (images, rows, channels) */);

}  // namespace lagfast
