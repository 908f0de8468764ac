// Suppression of upright boxes in a grid. Only suppression.cpp includes this.
#pragma once

#include "cpu/leaves/lanes.h"
#include "cpu/suppression/grid_cells.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {

template <class T>
LAGFAST_FORMULA uint32_t clashing_lanes(const Bucket<T>& bucket, Box<T> box, int32_t label,
                                        T cutoff) {
  return lanes_where(
      [&](int i) { return clash(box, box_at(bucket, i), cutoff) & (bucket.label[i] == label); });
}

template <class T>
static void find_longest_sides(Ranked<T> ranked, UprightGrid<T>& grid) {
  // As bits, since an integer maximum vectorises. Positive floats and their bits order alike.
  int32_t widest = bit_cast<int32_t>(1e-30f), tallest = widest;
  for (int64_t i = 0; i < ranked.count; ++i) {
    const Box<T>& box = ranked.bounds[i];
    widest = greater(widest, bit_cast<int32_t>(static_cast<float>(box.x2 - box.x1)));
    tallest = greater(tallest, bit_cast<int32_t>(static_cast<float>(box.y2 - box.y1)));
  }
  grid.widest = bit_cast<float>(widest);
  grid.tallest = bit_cast<float>(tallest);
}

template <class T>
static void find_cells(const UprightGrid<T>& grid, const Box<T>* boxes, int count,
                       uint32_t* __restrict cells) {
  const GridAxis<T> x = grid.x, y = grid.y;
  for (int i = 0; i < count; ++i) cells[i] = cell_of(boxes[i], x, y);
}

// The arguments are copies, which the compiler knows that no store can change.
template <class T>
static int64_t keep_in_grid(Ranked<T> ranked, Rule<T> rule, UprightGrid<T> grid, int64_t limit,
                            uint32_t* kept) {
  find_longest_sides(ranked, grid);
  while (grid.used < static_cast<uint32_t>(grid.x.cells * grid.y.cells)) open_bucket(grid);
  const Bucket<T>* const buckets = grid.buckets;
  const auto falls_to = [ranked, rule](const Bucket<T>& bucket, uint32_t i) {
    return clashing_lanes(bucket, ranked.bounds[i], ranked.labels[i], rule.cutoff) != 0;
  };

  constexpr uint32_t kAhead = 32;
  int64_t total = 0;
  for (uint32_t first = 0; first < ranked.count; first += kAhead) {
    const int length = static_cast<int>(lesser(kAhead, ranked.count - first));
    uint32_t cells[kAhead];
    find_cells(grid, ranked.bounds + first, length, cells);
    // Most boxes fall to one kept long ago. Sifting those out has no branch to mispredict, so the
    // tests and their cache misses overlap.
    uint32_t open = 0;
    for (int i = 0; i < length; ++i) open |= uint32_t{!falls_to(buckets[cells[i]], first + i)} << i;
    for (; open; open &= open - 1) {
      const uint32_t i = first + lowest_lane(open);
      if (any_bucket(grid, cells[i - first], [&](auto& bucket) { return falls_to(bucket, i); }))
        continue;
      kept[total++] = i;
      if (total == limit) return total;
      const Box<T> box = ranked.bounds[i];
      const T share = share_for(box, rule);
      enter(grid, box, share, share,
            [&](auto& bucket, int lane) { put(bucket, lane, box, ranked.labels[i]); });
      if (grid.budget < 0) return -1;
    }
    if (grid.budget < 0) return -1;
  }
  return total;
}

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
