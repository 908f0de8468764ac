// Plain loops that the compiler vectorises. No standard templates here: see formulas/portable.h.
#include "cpu/leaves/suppression.h"

#include "cpu/leaves/lanes.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {
namespace {

template <class T>
LAGFAST_FORMULA uint32_t clashes(const Bucket<T>& bucket, Box<T> box, int32_t label, T cutoff) {
  return lanes_where([&](int i) {
    return (iou_of(box, box_at(bucket, i)) > cutoff) & (bucket.label[i] == label);
  });
}

template <class T>
Tolerance<T> tolerance(Ranked<T> ranked, T cutoff) {
  // As bits, since an integer maximum vectorises. Positive floats and their bits order alike.
  int32_t widest = bit_cast<int32_t>(1e-30f), tallest = widest, underflow = 0;
  for (int64_t i = 0; i < ranked.count; ++i) {
    const Box<T>& box = ranked.boxes[i];
    const T w = box.x2 - box.x1, h = box.y2 - box.y1;
    widest = greater(widest, bit_cast<int32_t>(static_cast<float>(w)));
    tallest = greater(tallest, bit_cast<int32_t>(static_cast<float>(h)));
    underflow |= (lesser(w, h) < 1e-15f) & (lesser(w, h) > 0);
  }
  // The margin covers rounding. Where an area may lose digits, any overlap must be looked at.
  return {cutoff, underflow ? 0 : greater<T>(cutoff * 0.999f - 1e-6f, 0), bit_cast<float>(widest),
          bit_cast<float>(tallest)};
}

template <class T>
LAGFAST_FORMULA int cell_at(GridAxis<T> axis, T position) {
  const T cell = greater(T{0}, (position - axis.origin) * axis.scale);  // NaN becomes 0
  return static_cast<int>(lesser(cell, static_cast<T>(axis.cells - 1)));
}

template <class T>
void find_cells(const BoxGridView<T>& grid, const Box<T>* boxes, int count,
                uint32_t* __restrict cells) {
  const GridAxis<T> x = grid.x, y = grid.y;
  for (int i = 0; i < count; ++i) {
    const Box<T>& box = boxes[i];
    cells[i] = cell_at(y, box.y1 / 2 + box.y2 / 2) * x.cells + cell_at(x, box.x1 / 2 + box.x2 / 2);
  }
}

// How far outside a kept box lies the centre of one that it suppresses, at most. That one shares
// over `share` of its own side, which is under side / share, and under the longest of all.
template <class T>
LAGFAST_FORMULA T reach(T side, T longest, T share) {
  return lesser(longest, side / share) * greater<T>(0.501f - share, 0);
}

template <class T>
struct GridState {
  BoxGridView<T> grid;
  uint32_t used;
  int64_t budget;  // of buckets to visit
};

template <class T>
void open_bucket(GridState<T>& state) {
  memset(&state.grid.buckets[state.used], 0, sizeof(Bucket<T>));
  state.grid.links[state.used++] = {0, 0};
}

template <class T>
void enter(GridState<T>& state, const Tolerance<T>& tolerance, Box<T> box, int32_t label) {
  const BoxGridView<T>& grid = state.grid;
  const T w = box.x2 - box.x1, h = box.y2 - box.y1;
  if (!(w > 0 && h > 0)) return;
  const T across = reach(w, tolerance.widest, tolerance.least_share);
  const T down = reach(h, tolerance.tallest, tolerance.least_share);
  const int left = cell_at(grid.x, box.x1 - across), right = cell_at(grid.x, box.x2 + across);
  const int top = cell_at(grid.y, box.y1 - down), bottom = cell_at(grid.y, box.y2 + down);
  for (int y = top; y <= bottom; ++y) {
    for (int x = left; x <= right; ++x) {
      uint32_t index = y * grid.x.cells + x;
      for (; grid.links[index].filled == kFanOut; index = grid.links[index].next, --state.budget) {
        if (grid.links[index].next) continue;
        if (state.used == grid.capacity) {
          state.budget = -1;
          return;
        }
        grid.links[index].next = state.used;
        open_bucket(state);
      }
      put(grid.buckets[index], grid.links[index].filled++, box, label);
    }
  }
}

template <class T>
int64_t keep_in_grid(const BoxGridView<T>& view, const Tolerance<T>& tolerance, Ranked<T> ranked,
                     int64_t limit, uint32_t* kept) {
  // About what a tree would cost.
  GridState<T> state{view, 0, 16 * static_cast<int64_t>(ranked.count) + 4096};
  const BoxGridView<T> grid = view;
  const T cutoff = tolerance.cutoff;
  for (int cell = 0; cell < grid.x.cells * grid.y.cells; ++cell) open_bucket(state);

  constexpr uint32_t kAhead = 32;
  int64_t total = 0;
  for (uint32_t first = 0; first < ranked.count; first += kAhead) {
    const Box<T>* boxes = ranked.boxes + first;
    const int32_t* labels = ranked.labels + first;
    const int length = static_cast<int>(lesser(kAhead, ranked.count - first));
    uint32_t cells[kAhead];
    find_cells(grid, boxes, length, cells);
    // Most boxes fall to one kept long ago. Sifting those out has no branch to mispredict, so the
    // tests and their cache misses overlap.
    uint32_t open = 0;
    for (int i = 0; i < length; ++i) {
      open |= uint32_t{!clashes(grid.buckets[cells[i]], boxes[i], labels[i], cutoff)} << i;
    }
    for (; open; open &= open - 1) {
      const int i = lowest_lane(open);
      uint32_t index = cells[i], suppressed;
      do {
        suppressed = clashes(grid.buckets[index], boxes[i], labels[i], cutoff);
        index = grid.links[index].next;
        --state.budget;
      } while (index && !suppressed);
      if (suppressed) continue;
      kept[total++] = first + i;
      if (total == limit) return total;
      enter(state, tolerance, boxes[i], labels[i]);
      if (state.budget < 0) return -1;
    }
    if (state.budget < 0) return -1;
  }
  return total;
}

// IoU is at most the shared width over the greater width, and likewise for height. So a child
// matters only if it shares enough with the box, and holds boxes of a similar size.
template <class T>
LAGFAST_FORMULA uint32_t children_in_reach(const TreeNode<T>& node, Box<T> box, int32_t label,
                                           T share) {
  const T w = box.x2 - box.x1, h = box.y2 - box.y1;
  return lanes_where([&](int c) {
    const T across =
        lesser(lesser(box.x2, node.x2[c]) - greater(box.x1, node.x1[c]), node.max_w[c]);
    const T down = lesser(lesser(box.y2, node.y2[c]) - greater(box.y1, node.y1[c]), node.max_h[c]);
    return (across > share * greater(w, node.min_w[c])) &
           (down > share * greater(h, node.min_h[c])) & (label >= node.min_label[c]) &
           (label <= node.max_label[c]);
  });
}

// Depth first, but with all children of a node tested in a row, so that their latencies overlap.
template <class T>
void suppress_under(const BoxTreeView<T>& tree, int level, uint32_t node, uint32_t children,
                    const Box<T>& query, int32_t label) {
  const Box<T> box = query;
  if (level == 0) {
    const T cutoff = tree.tolerance.cutoff;
    for (; children; children &= children - 1) {
      const uint32_t index = node * kFanOut + lowest_lane(children);
      tree.alive[index] &= static_cast<uint16_t>(~clashes(tree.buckets[index], box, label, cutoff));
    }
    return;
  }
  uint32_t nodes[kFanOut], reach[kFanOut];
  int count = 0;
  for (; children; children &= children - 1) {
    nodes[count] = node * kFanOut + lowest_lane(children);
    reach[count] = children_in_reach(tree.levels[level - 1][nodes[count]], box, label,
                                     tree.tolerance.least_share);
    count += reach[count] != 0;
  }
  for (int i = 0; i < count; ++i) suppress_under(tree, level - 1, nodes[i], reach[i], query, label);
}

template <class T>
int64_t keep_in_tree(const BoxTreeView<T>& tree, const uint32_t* places, uint32_t begin,
                     uint32_t end, int64_t limit, uint32_t* kept) {
  int64_t count = 0;
  for (uint32_t i = begin; i < end && count < limit; ++i) {
    const uint32_t bucket = places[i] / kFanOut, lane = places[i] % kFanOut;
    if (!(tree.alive[bucket] >> lane & 1)) continue;
    kept[count++] = i;
    suppress_under(tree, tree.depth, 0, 1, box_at(tree.buckets[bucket], lane),
                   tree.buckets[bucket].label[lane]);
  }
  return count;
}

template <class T>
void box_iou(const Box<T>* rows, int64_t row_count, const Box<T>* columns, int64_t column_count,
             T* __restrict ious) {
  // Wide, since writing the result takes longer than computing it, and is quickest in long runs.
  constexpr int kWidth = 16384 / sizeof(T);
  BoxColumns<T, kWidth> tile;
  for (int64_t first = 0; first < column_count; first += kWidth) {
    const int width = static_cast<int>(lesser<int64_t>(kWidth, column_count - first));
    for (int i = 0; i < width; ++i) put(tile, i, columns[first + i], 0);
    for (int64_t row = 0; row < row_count; ++row) {
      const Box<T> box = rows[row];
      T* out = ious + row * column_count + first;
      for (int i = 0; i < width; ++i) out[i] = iou_of(box, box_at(tile, i));
    }
  }
}

}  // namespace

extern const SuppressionLeaves<float> kFloatLeaves{tolerance, keep_in_grid, keep_in_tree, box_iou};
extern const SuppressionLeaves<double> kDoubleLeaves{tolerance, keep_in_grid, keep_in_tree,
                                                     box_iou};

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
