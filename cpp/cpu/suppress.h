// The pass that nms and detect share.
#pragma once

#include <numeric>

#include "cpu/box_grid.h"
#include "cpu/box_tree.h"
#include "cpu/simd.h"
#include "support/interrupt.h"
#include "support/scratch.h"

namespace lagfast {

// A grid of the kept boxes costs nothing to build and suits most scenes. Where it proves crowded,
// a tree, which suits all, starts again.
template <class Shape>
int64_t keep_survivors(const Contest<Shape>& contest, int64_t limit, uint32_t* kept) {
  const SuppressionLeaves<Shape>& leaves = shape_leaves();
  if constexpr (Kind<Shape>::kGreedy) {
    const BoxGrid grid(contest.ranked, !Kind<Shape>::kIsItsBounds);
    const int64_t done = leaves.keep_in_grid(contest, grid.view(), limit, kept);
    if (done >= 0) return done;
  }
  constexpr uint32_t kBetweenPolls = 256;
  const BoxTree tree(contest.ranked);
  const uint32_t count = contest.ranked.count;
  int64_t done = 0;
  for (uint32_t begin = 0; begin < count && done < limit; begin += kBetweenPolls) {
    poll_interrupt();
    const uint32_t end = std::min(count, begin + kBetweenPolls);
    done += leaves.keep_in_tree(contest, tree.view(), begin, end, limit - done, kept + done);
  }
  return done;
}

// For finite shapes, best first. Returns the positions of the first `limit` that survive.
template <class Shape>
Scratch<uint32_t> suppress(const Shape* shapes, const int32_t* labels, uint32_t count,
                           Rule<RealOf<Shape>> rule, int64_t limit) {
  limit = std::min<int64_t>(limit, count);
  Scratch<uint32_t> kept(limit);
  if (rule.cutoff >= 1 || limit == 0) {
    std::iota(kept.begin(), kept.end(), 0);
  } else if constexpr (Kind<Shape>::kIsItsBounds) {
    kept.resize(keep_survivors<Shape>({shapes, {shapes, labels, count}, rule}, limit, kept.data()));
  } else {
    Scratch<Box<double>> bounds(count);
    for (uint32_t i = 0; i < count; ++i) bounds[i] = bounds_of(shapes[i]);
    kept.resize(
        keep_survivors<Shape>({shapes, {bounds.data(), labels, count}, rule}, limit, kept.data()));
  }
  return kept;
}

}  // namespace lagfast
