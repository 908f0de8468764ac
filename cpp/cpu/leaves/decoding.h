// The inner loops of decoding and detection. Their two files are compiled for each SIMD level.
#pragma once

#include "formulas/candidates.h"

namespace lagfast {

// The most rows that one call takes. They are cells of one anchor of one level.
constexpr int kDecodeTile = 256;
constexpr int kScanTile = 1024;

struct DecodingLeaves {
  void (*decode)(const Predictions& predictions, Row first, int count,
                 float* rows /* (count, channels) */);
  // Writes the rows' candidates, those of one row by rising class, and returns how many.
  int64_t (*find_candidates)(const Predictions& predictions, Row first, int count,
                             Candidate* found /* (count * classes,) */);
};

#ifdef LAGFAST_SIMD_LEVEL
namespace LAGFAST_SIMD_LEVEL {
int64_t find_candidates(const Predictions& predictions, Row first, int count, Candidate* found);
}
#endif

}  // namespace lagfast
