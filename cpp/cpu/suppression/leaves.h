// The inner loops of suppression. suppression.cpp is compiled for each SIMD level.
#pragma once

#include "formulas/shapes.h"

namespace lagfast::suppression {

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
template <class T, class Lanes>
struct Grid {
  GridAxis<T> x, y;
  Lanes* buckets;     // (capacity,), of which `used` are initialised
  BucketLink* links;  // the same
  uint32_t used, capacity;
  T widest, tallest;  // of all boxes
  int64_t budget;     // of buckets to visit, before a tree would have been quicker
};

template <class T>
using UprightGrid = Grid<T, Bucket<T>>;

// Quads, each by its bounds in its own axes. Labels are inverted, so an unused place has none.
struct alignas(64) TurnedBucket : Bucket<float> {
  float cos[kFanOut], sin[kFanOut], area[kFanOut];
  uint32_t member[kFanOut];  // its place among the kept quads
};

using RotatedGrid = Grid<double, TurnedBucket>;

// Quads come in blocks, and only the kept ones are stored: all of them would not fit the cache.
constexpr int kQuadsInABlock = 32;

struct QuadContest {
  RotatedGrid grid;
  Rule<double> rule;
  Quad* kept;  // (limit,)
  uint32_t kept_count, limit;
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
  uint16_t* alive_children[kMaxTreeDepth];  // per node: a bit for each child that has such a box
  int depth;
};

template <class T>
struct UprightGridLeaves {
  // Greedy from the first box on, until `limit` are kept. Writes their positions, and returns how
  // many; or -1, after linear time, if the boxes do not suit the grid.
  int64_t (*keep_in_grid)(Ranked<T> ranked, Rule<T> rule, UprightGrid<T> grid, int64_t limit,
                          uint32_t* kept);
};

template <class Shape>
struct TreeLeaves {
  // The same for the boxes in [begin, end) that are still alive. It never fails.
  int64_t (*keep_in_tree)(const Contest<Shape>& contest, const BoxTreeView<RealOf<Shape>>& tree,
                          uint32_t begin, uint32_t end, int64_t limit, uint32_t* kept);
};

struct ShapeLeaves : UprightGridLeaves<float>,
                     UprightGridLeaves<double>,
                     TreeLeaves<Box<float>>,
                     TreeLeaves<Box<double>>,
                     TreeLeaves<Quad>,
                     TreeLeaves<Gaussian> {
  // For the next block. Returns a bit for each quad that is kept, or -1 as keep_in_grid does.
  int64_t (*keep_quads)(QuadContest& contest, const Quad* quads, const int32_t* labels, int count);
  // Writes the boxes at later places that touch the one at `place` and have its label, and returns
  // how many.
  uint32_t (*later_neighbours)(const BoxTreeView<double>& tree, uint32_t place, uint32_t* found);
};

}  // namespace lagfast::suppression

#ifdef LAGFAST_SIMD_LEVEL
namespace lagfast::LAGFAST_SIMD_LEVEL {
using namespace suppression;
}
#endif
