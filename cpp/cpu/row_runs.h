// Walks the rows of predictions.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/leaves/decoding.h"
#include "ops/decode.h"

namespace lagfast {

struct RowRun {
  const Slab* slab;
  int begin, end;

  // Calls visit(first, count).
  template <class Visit>
  void for_each_tile(const Visit& visit) const {
    for (int first = begin; first < end; first += kRowTile) {
      visit(first, std::min(kRowTile, end - first));
    }
  }
};

inline std::vector<RowRun> row_runs(const Predictions& predictions) {
  constexpr int kLongest = 8 * kRowTile;
  std::vector<RowRun> runs;
  for (const Slab& slab : predictions.slabs) {
    for (int begin = 0; begin < slab.rows; begin += kLongest) {
      runs.push_back({&slab, begin, std::min(slab.rows, begin + kLongest)});
    }
  }
  return runs;
}

// On real logits, the first row or so settles it.
inline bool have_had_their_sigmoid(const Predictions& predictions) {
  unsigned evidence = 0;
  for (const Slab& slab : predictions.slabs) {
    if (!is_raw(slab)) return false;
    for (int64_t image = 0; image < predictions.images; ++image) {
      for (int row = 0; row < slab.rows; ++row) {
        evidence |= evidence_of(stored(slab, image, row, kObjectness));
        if (evidence & kLikeLogit) return false;
      }
    }
  }
  return evidence == kLikeProbability;
}

}  // namespace lagfast
