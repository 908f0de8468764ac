// The pass that nms and detect share.
#pragma once

#include <numeric>

#include "cpu/leaves/lanes.h"
#include "cpu/simd.h"
#include "cpu/suppression/box_grid.h"
#include "cpu/suppression/box_tree.h"
#include "support/interrupt.h"
#include "support/scratch.h"

namespace lagfast::suppression {

// Each function takes finite shapes, best first, and gives the positions of the first `limit` that
// survive. A grid of the kept boxes costs nothing to build and suits most scenes. Where it proves
// crowded, a tree, which suits all, starts again.

template <class Shape>
int64_t keep_by_tree(const Contest<Shape>& contest, int64_t limit, uint32_t* kept) {
  constexpr uint32_t kBetweenPolls = 256;
  const TreeLeaves<Shape>& leaves = shape_leaves();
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

template <class T>
int64_t keep_survivors(const Scratch<Box<T>>& boxes, const int32_t* labels, uint32_t count,
                       Rule<T> rule, int64_t limit, uint32_t* kept) {
  const UprightGridLeaves<T>& leaves = shape_leaves();
  const Ranked<T> ranked{boxes.data(), labels, count};
  const auto box_at = [&](uint32_t i) { return boxes[i]; };
  const int64_t done =
      leaves.keep_in_grid(ranked, rule, BoxGrid<T, Bucket<T>>(count, box_at).view(), limit, kept);
  return done >= 0 ? done : keep_by_tree<Box<T>>({boxes.data(), ranked, rule}, limit, kept);
}

template <class Shape>
int64_t keep_by_bounds(const Shape* shapes, const int32_t* labels, uint32_t count,
                       Rule<double> rule, int64_t limit, uint32_t* kept) {
  Scratch<Box<double>> bounds(count);
  for (uint32_t i = 0; i < count; ++i) bounds[i] = bounds_of(shapes[i]);
  return keep_by_tree<Shape>({shapes, {bounds.data(), labels, count}, rule}, limit, kept);
}

inline int64_t keep_survivors(const Scratch<Gaussian>& shapes, const int32_t* labels,
                              uint32_t count, Rule<double> rule, int64_t limit, uint32_t* kept) {
  return keep_by_bounds(shapes.data(), labels, count, rule, limit, kept);
}

// Quads that are made as they are needed.
template <class QuadAt>
struct Quads {
  QuadAt at;
  double longest;  // no side of their bounds is longer
};

template <class QuadAt>
int64_t keep_in_blocks(const Quads<QuadAt>& quads, const int32_t* labels, uint32_t count,
                       Rule<double> rule, int64_t limit, uint32_t* kept) {
  const BoxGrid<double, TurnedBucket> grid(count,
                                           [&](uint32_t i) { return bounds_of(quads.at(i)); });
  Scratch<Quad> kept_quads(limit);
  QuadContest contest{grid.view(), rule, kept_quads.data(), 0, static_cast<uint32_t>(limit)};
  contest.grid.widest = contest.grid.tallest = quads.longest;
  const auto keep_quads = shape_leaves().keep_quads;
  int64_t done = 0;
  for (uint32_t first = 0; first < count && done < limit; first += kQuadsInABlock) {
    if (first % 65536 == 0) poll_interrupt();
    const int length = static_cast<int>(std::min<uint32_t>(kQuadsInABlock, count - first));
    Quad block[kQuadsInABlock];
    for (int i = 0; i < length; ++i) block[i] = quads.at(first + i);
    const int64_t survivors = keep_quads(contest, block, labels + first, length);
    if (survivors < 0) return -1;
    for (auto left = static_cast<uint32_t>(survivors); left; left &= left - 1) {
      kept[done++] = first + lowest_lane(left);
    }
  }
  return done;
}

template <class QuadAt>
int64_t keep_survivors(const Quads<QuadAt>& quads, const int32_t* labels, uint32_t count,
                       Rule<double> rule, int64_t limit, uint32_t* kept) {
  const int64_t done = keep_in_blocks(quads, labels, count, rule, limit, kept);
  if (done >= 0) return done;
  Scratch<Quad> all(count);
  for (uint32_t i = 0; i < count; ++i) all[i] = quads.at(i);
  return keep_by_bounds(all.data(), labels, count, rule, limit, kept);
}

// For quads that are at hand, or whose longest side must be found from themselves.
template <class QuadAt>
Quads<QuadAt> measured(QuadAt at, uint32_t count) {
  double longest = 0;
  for (uint32_t i = 0; i < count; ++i) {
    const Box<double> box = bounds_of(at(i));
    longest = greater(longest, greater(box.x2 - box.x1, box.y2 - box.y1));
  }
  return {at, longest};
}

inline int64_t keep_survivors(const Scratch<Quad>& quads, const int32_t* labels, uint32_t count,
                              Rule<double> rule, int64_t limit, uint32_t* kept) {
  const auto at = [&](uint32_t i) { return quads[i]; };
  return keep_survivors(measured(at, count), labels, count, rule, limit, kept);
}

// `shapes` is an array, or Quads.
template <class Shapes, class T>
Scratch<uint32_t> suppress(const Shapes& shapes, const int32_t* labels, uint32_t count,
                           Rule<T> rule, int64_t limit) {
  limit = std::min<int64_t>(limit, count);
  Scratch<uint32_t> kept(limit);
  if (rule.cutoff >= 1 || limit == 0) {
    std::iota(kept.begin(), kept.end(), 0);
  } else {
    kept.shrink_to(keep_survivors(shapes, labels, count, rule, limit, kept.data()));
  }
  return kept;
}

}  // namespace lagfast::suppression
