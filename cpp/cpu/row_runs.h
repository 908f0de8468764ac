// Cuts an image's rows into runs, each of which is one task for a thread.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/leaves/decoding.h"

namespace lagfast::cpu {

// Cells of one anchor of one level.
struct RowRun {
  int level, anchor, begin, end;

  // Calls visit(first_row, count).
  template <class Visit>
  void for_each_tile(const Predictions& predictions, int image, int tile,
                     const Visit& visit) const {
    for (int first = begin; first < end; first += tile) {
      visit(Row{predictions.levels + level, image, anchor, first}, std::min(tile, end - first));
    }
  }
};

inline void list_runs(const Predictions& predictions, std::vector<RowRun>& runs) {
  constexpr int kLongest = 2048;
  runs.clear();
  for (int j = 0; j < predictions.level_count; ++j) {
    const Level& level = predictions.levels[j];
    for (int anchor = 0; anchor < level.anchors; ++anchor) {
      for (int begin = 0; begin < level.cells; begin += kLongest) {
        runs.push_back({j, anchor, begin, std::min(level.cells, begin + kLongest)});
      }
    }
  }
}

}  // namespace lagfast::cpu
