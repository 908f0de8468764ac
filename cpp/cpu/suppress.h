// The greedy pass that nms and detect share.
#pragma once

#include <numeric>
#include <vector>

#include "cpu/box_grid.h"
#include "cpu/box_tree.h"
#include "cpu/simd.h"
#include "support/interrupt.h"

namespace lagfast {

// Returns the positions of the first `limit` that survive.
// A grid of the kept boxes costs nothing to build and suits most scenes. Where it proves crowded,
// a tree, which suits all, starts again.
template <class T>
std::vector<uint32_t> suppress(Ranked<T> ranked, double threshold, int64_t limit) {
  const SuppressionLeaves<T>& leaves = suppression_leaves<T>();
  const uint32_t count = ranked.count;
  limit = std::min<int64_t>(limit, count);
  std::vector<uint32_t> kept(limit);

  if (threshold >= 1 || limit == 0) {
    std::iota(kept.begin(), kept.end(), 0);
  } else {
    const Tolerance<T> tolerance = leaves.tolerance(ranked, cutoff_for<T>(threshold));
    int64_t done =
        leaves.keep_in_grid(BoxGrid<T>(ranked).view(), tolerance, ranked, limit, kept.data());
    if (done < 0) {
      constexpr uint32_t kBetweenPolls = 2048;
      const BoxTree<T> tree(ranked, tolerance);
      done = 0;
      for (uint32_t begin = 0; begin < count && done < limit; begin += kBetweenPolls) {
        poll_interrupt();
        done += leaves.keep_in_tree(tree.view(), tree.places(), begin,
                                    std::min(count, begin + kBetweenPolls), limit - done,
                                    kept.data() + done);
      }
    }
    kept.resize(done);
  }
  return kept;
}

}  // namespace lagfast
