// The inner loops of suppression. suppression.cpp is compiled for each SIMD level.
#pragma once

#include "formulas/shapes.h"

namespace lagfast {

// Finite boxes, best first.
template <class T>
struct Ranked {
  const Box<T>* bounds;   // (count,)
  const int32_t* labels;  // (count,)
  uint32_t count;
};

// Unused places hold zeros, which overlap nothing.
template <class T, int kCount>
struct alignas(64) BoxColumns {
  T x1[kCount], y1[kCount], x2[kCount], y2[kCount];
  int32_t label[kCount];
};

template <class T, int kCount>
LAGFAST_FORMULA Box<T> box_at(const BoxColumns<T, kCount>& columns, int i) {
  return {columns.x1[i], columns.y1[i], columns.x2[i], columns.y2[i]};
}

template <class T, int kCount>
LAGFAST_FORMULA void put(BoxColumns<T, kCount>& columns, int i, Box<T> box, int32_t label) {
  columns.x1[i] = box.x1;
  columns.y1[i] = box.y1;
  columns.x2[i] = box.x2;
  columns.y2[i] = box.y2;
  columns.label[i] = label;
}

constexpr int kFanOut = 16;
constexpr int kMaxTreeDepth = 8;

template <class T>
using Bucket = BoxColumns<T, kFanOut>;

template <class Shape>
struct Contest {
  const Shape* shapes;  // (count,)
  Ranked<RealOf<Shape>> ranked;
  Rule<RealOf<Shape>> rule;
};

// Positions beyond the ends fall in the outermost cells.
template <class T>
struct GridAxis {
  T origin, scale;
  int cells;
};

struct BucketLink {
  uint32_t next;  // 0 ends the chain
  uint32_t filled;
};

// Each cell lists the kept boxes that could suppress a box centred in it. Its chain starts with the
// bucket of its own index.
template <class T>
struct BoxGridView {
  GridAxis<T> x, y;
  Bucket<T>* buckets;  // (capacity,), uninitialised
  BucketLink* links;   // (capacity,), uninitialised
  uint32_t* members;   // (capacity, kFanOut), each place's box; null if a shape is its bounds
  uint32_t capacity;
};

// The bounds of each child's boxes.
template <class T>
struct alignas(64) TreeNode {
  T x1[kFanOut], y1[kFanOut], x2[kFanOut], y2[kFanOut];
  T min_w[kFanOut], max_w[kFanOut], min_h[kFanOut], max_h[kFanOut];
  int32_t min_label[kFanOut], max_label[kFanOut];
};

// Child c of node i is node 16 i + c of the level below, or that bucket below level 0.
template <class T>
struct BoxTreeView {
  const Bucket<T>* buckets;
  const uint32_t* members;  // the box at each place, which is a bucket times kFanOut plus a lane
  const uint32_t* places;   // the place of each box
  uint16_t* alive;  // per bucket: a bit for each box that is neither kept nor suppressed yet
  const TreeNode<T>* levels[kMaxTreeDepth];
  int depth;
};

template <class Shape>
struct SuppressionLeaves {
  // Greedy from the first box on, until `limit` are kept. Writes their positions, and returns how
  // many; or -1, after linear time, if the boxes do not suit the grid.
  int64_t (*keep_in_grid)(const Contest<Shape>& contest, const BoxGridView<RealOf<Shape>>& grid,
                          int64_t limit, uint32_t* kept);
  // The same for the boxes in [begin, end) that are still alive.
  int64_t (*keep_in_tree)(const Contest<Shape>& contest, const BoxTreeView<RealOf<Shape>>& tree,
                          uint32_t begin, uint32_t end, int64_t limit, uint32_t* kept);
};

struct ShapeLeaves : SuppressionLeaves<Box<float>>,
                     SuppressionLeaves<Box<double>>,
                     SuppressionLeaves<Quad>,
                     SuppressionLeaves<Gaussian> {
  // Writes the boxes at later places that touch the one at `place` and have its label, and returns
  // how many.
  uint32_t (*later_neighbours)(const BoxTreeView<double>& tree, uint32_t place, uint32_t* found);
};

}  // namespace lagfast
