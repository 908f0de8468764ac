// The inner loops of decoding and detection. decoding.cpp is compiled for each SIMD level.
#pragma once

#include "formulas/candidates.h"

namespace lagfast {

// The most rows that one call takes.
constexpr int kRowTile = 256;

struct DecodingLeaves {
  void (*decode)(const Slab& slab, RowFormat format, int64_t image, int first, int count,
                 float* rows /* (count, channels) */);
  // Writes the rows' candidates, those of one row by rising class, and returns how many.
  int64_t (*find_candidates)(const Slab& slab, RowFormat format, Selection selection, int64_t image,
                             int first, int count, Candidate* found /* (count * classes,) */);
};

}  // namespace lagfast
