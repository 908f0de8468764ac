// The cells of a grid of kept boxes, whatever its buckets hold. Only suppression.cpp includes this.
#pragma once

#include "cpu/suppression/leaves.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {

template <class T>
LAGFAST_FORMULA int cell_at(GridAxis<T> axis, T position) {
  const T cell = greater(T{0}, (position - axis.origin) * axis.scale);  // NaN becomes 0
  return static_cast<int>(lesser(cell, static_cast<T>(axis.cells - 1)));
}

template <class T>
LAGFAST_FORMULA uint32_t cell_of(Box<T> box, GridAxis<T> x, GridAxis<T> y) {
  return cell_at(y, box.y1 / 2 + box.y2 / 2) * x.cells + cell_at(x, box.x1 / 2 + box.x2 / 2);
}

// How far outside a kept box lies the centre of one that it suppresses, at most. That one shares
// over `share` of its own side, which is under side / share, and under the longest of all. It also
// shares over `share_of_area` of its area.
template <class T>
LAGFAST_FORMULA T reach(T side, T longest, T share, T share_of_area) {
  return lesser(longest, side / share) * greater<T>(0.501f - share_of_area, 0);
}

template <class T, class Lanes>
LAGFAST_FORMULA void open_bucket(Grid<T, Lanes>& grid) {
  memset(&grid.buckets[grid.used], 0, sizeof(Lanes));
  grid.links[grid.used++] = {0, 0};
}

// Calls put(bucket, lane) for a free place in each cell that the box reaches.
template <class T, class Lanes, class Put>
static void enter(Grid<T, Lanes>& grid, Box<T> box, T share, T share_of_area, const Put& put) {
  const T w = box.x2 - box.x1, h = box.y2 - box.y1;
  if (!(w > 0 && h > 0)) return;
  const T across = reach(w, grid.widest, share, share_of_area);
  const T down = reach(h, grid.tallest, share, share_of_area);
  const int left = cell_at(grid.x, box.x1 - across), right = cell_at(grid.x, box.x2 + across);
  const int top = cell_at(grid.y, box.y1 - down), bottom = cell_at(grid.y, box.y2 + down);
  for (int y = top; y <= bottom; ++y) {
    for (int x = left; x <= right; ++x) {
      uint32_t index = y * grid.x.cells + x;
      for (; grid.links[index].filled == kFanOut; index = grid.links[index].next, --grid.budget) {
        if (grid.links[index].next) continue;
        if (grid.used == grid.capacity) {
          grid.budget = -1;
          return;
        }
        grid.links[index].next = grid.used;
        open_bucket(grid);
      }
      put(grid.buckets[index], grid.links[index].filled++);
    }
  }
}

// Whether falls_to(bucket) holds for any bucket of a cell.
template <class T, class Lanes, class Test>
LAGFAST_FORMULA bool any_bucket(Grid<T, Lanes>& grid, uint32_t bucket, const Test& falls_to) {
  bool falls;
  do {
    falls = falls_to(grid.buckets[bucket]);
    bucket = grid.links[bucket].next;
    --grid.budget;
  } while (bucket && !falls);
  return falls;
}

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
