// Plain loops that the compiler vectorises. No standard templates here: see formulas/portable.h.
#include "cpu/leaves/suppression.h"

#include "cpu/leaves/lanes.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {
namespace {

// The lanes that may clash with a box. For upright boxes, those that do.
template <class Shape, class T>
LAGFAST_FORMULA uint32_t suspects(const Bucket<T>& bucket, Box<T> box, int32_t label,
                                  Rule<T> rule) {
  if constexpr (Kind<Shape>::kIsItsBounds) {
    return lanes_where([&](int i) {
      return clash(box, box_at(bucket, i), rule.cutoff) & (bucket.label[i] == label);
    });
  } else {
    const T share = share_for(box, rule);
    return lanes_where([&](int i) {
      return in_reach(box, extent_of(box_at(bucket, i)), share) & (bucket.label[i] == label);
    });
  }
}

template <class T>
struct Sides {
  T w, h;
};

template <class T>
Sides<T> longest_sides(Ranked<T> ranked) {
  // As bits, since an integer maximum vectorises. Positive floats and their bits order alike.
  int32_t widest = bit_cast<int32_t>(1e-30f), tallest = widest;
  for (int64_t i = 0; i < ranked.count; ++i) {
    const Box<T>& box = ranked.bounds[i];
    widest = greater(widest, bit_cast<int32_t>(static_cast<float>(box.x2 - box.x1)));
    tallest = greater(tallest, bit_cast<int32_t>(static_cast<float>(box.y2 - box.y1)));
  }
  return {bit_cast<float>(widest), bit_cast<float>(tallest)};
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
  Sides<T> longest;
  uint32_t used;
  int64_t budget;  // of buckets to visit
};

template <class T>
void open_bucket(GridState<T>& state) {
  memset(&state.grid.buckets[state.used], 0, sizeof(Bucket<T>));
  state.grid.links[state.used++] = {0, 0};
}

template <class T>
void enter(GridState<T>& state, Box<T> box, int32_t label, uint32_t member, T share) {
  const BoxGridView<T>& grid = state.grid;
  const T w = box.x2 - box.x1, h = box.y2 - box.y1;
  if (!(w > 0 && h > 0)) return;
  const T across = reach(w, state.longest.w, share);
  const T down = reach(h, state.longest.h, share);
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
      const uint32_t lane = grid.links[index].filled++;
      put(grid.buckets[index], lane, box, label);
      if (grid.members) grid.members[size_t{index} * kFanOut + lane] = member;
    }
  }
}

// Whether any of the kept boxes in one bucket suppresses box i.
template <class Shape, class T>
LAGFAST_FORMULA bool falls_to(const Contest<Shape>& contest, const BoxGridView<T>& grid,
                              uint32_t bucket, uint32_t i) {
  uint32_t lanes = suspects<Shape>(grid.buckets[bucket], contest.ranked.bounds[i],
                                   contest.ranked.labels[i], contest.rule);
  if constexpr (!Kind<Shape>::kIsItsBounds) {
    for (; lanes; lanes &= lanes - 1) {
      const Shape& kept =
          contest.shapes[grid.members[size_t{bucket} * kFanOut + lowest_lane(lanes)]];
      if (clash(kept, contest.shapes[i], contest.rule.cutoff)) break;
    }
  }
  return lanes != 0;
}

template <class Shape, class T>
int64_t keep_in_grid(const Contest<Shape>& given, const BoxGridView<T>& view, int64_t limit,
                     uint32_t* kept) {
  // Copies, which the compiler knows that no store can change.
  const Contest<Shape> contest = given;
  const BoxGridView<T> grid = view;
  const Ranked<T> ranked = contest.ranked;
  const int64_t cost_of_a_tree = 16 * static_cast<int64_t>(ranked.count) + 4096;
  GridState<T> state{view, longest_sides(ranked), 0, cost_of_a_tree};
  for (int cell = 0; cell < grid.x.cells * grid.y.cells; ++cell) open_bucket(state);

  constexpr uint32_t kAhead = 32;
  int64_t total = 0;
  for (uint32_t first = 0; first < ranked.count; first += kAhead) {
    const int length = static_cast<int>(lesser(kAhead, ranked.count - first));
    uint32_t cells[kAhead];
    find_cells(grid, ranked.bounds + first, length, cells);
    // Most boxes fall to one kept long ago. Sifting those out has no branch to mispredict, so the
    // tests and their cache misses overlap.
    uint32_t open = 0;
    for (int i = 0; i < length; ++i)
      open |= uint32_t{!falls_to(contest, grid, cells[i], first + i)} << i;
    for (; open; open &= open - 1) {
      const uint32_t i = first + lowest_lane(open);
      uint32_t bucket = cells[i - first];
      bool suppressed;
      do {
        suppressed = falls_to(contest, grid, bucket, i);
        bucket = grid.links[bucket].next;
        --state.budget;
      } while (bucket && !suppressed);
      if (suppressed) continue;
      kept[total++] = i;
      if (total == limit) return total;
      enter(state, ranked.bounds[i], ranked.labels[i], i,
            share_for(ranked.bounds[i], contest.rule));
      if (state.budget < 0) return -1;
    }
    if (state.budget < 0) return -1;
  }
  return total;
}

template <class T>
struct Query {
  Box<T> box;
  int32_t label;
  T share;
};

template <class T>
LAGFAST_FORMULA uint32_t children_in_reach(const TreeNode<T>& node, Query<T> query) {
  return lanes_where([&](int c) {
    const Extent<T> child{{node.x1[c], node.y1[c], node.x2[c], node.y2[c]},
                          node.min_w[c],
                          node.max_w[c],
                          node.min_h[c],
                          node.max_h[c]};
    return in_reach(query.box, child, query.share) & (query.label >= node.min_label[c]) &
           (query.label <= node.max_label[c]);
  });
}

// Calls visit(bucket) for each in reach. Depth first, but with all children of a node tested in a
// row, so that their latencies overlap.
template <class T, class Visit>
void visit_under(const BoxTreeView<T>& tree, int level, uint32_t node, uint32_t children,
                 const Query<T>& query, const Visit& visit) {
  if (level == 0) {
    for (; children; children &= children - 1) visit(node * kFanOut + lowest_lane(children));
    return;
  }
  uint32_t nodes[kFanOut], reach[kFanOut];
  int count = 0;
  for (; children; children &= children - 1) {
    nodes[count] = node * kFanOut + lowest_lane(children);
    reach[count] = children_in_reach(tree.levels[level - 1][nodes[count]], query);
    count += reach[count] != 0;
  }
  for (int i = 0; i < count; ++i) visit_under(tree, level - 1, nodes[i], reach[i], query, visit);
}

// Marks a box as settled, and returns whether it was alive.
template <class T>
LAGFAST_FORMULA bool settle(const BoxTreeView<T>& tree, uint32_t place) {
  uint16_t& alive = tree.alive[place / kFanOut];
  const uint32_t bit = 1u << place % kFanOut;
  const bool was_alive = alive & bit;
  alive &= static_cast<uint16_t>(~bit);
  return was_alive;
}

template <class Shape, class T>
void suppress_around(const Contest<Shape>& contest, const BoxTreeView<T>& tree, uint32_t i) {
  const Box<T> box = contest.ranked.bounds[i];
  const int32_t label = contest.ranked.labels[i];
  const Rule<T> rule = contest.rule;
  visit_under(tree, tree.depth, 0, 1, Query<T>{box, label, share_for(box, rule)},
              [&](uint32_t bucket) {
                if (!tree.alive[bucket]) return;
                uint32_t fallen =
                    suspects<Shape>(tree.buckets[bucket], box, label, rule) & tree.alive[bucket];
                if constexpr (!Kind<Shape>::kIsItsBounds) {
                  for (uint32_t lanes = fallen; lanes; lanes &= lanes - 1) {
                    const int lane = lowest_lane(lanes);
                    const Shape& other = contest.shapes[tree.members[bucket * kFanOut + lane]];
                    if (!clash(contest.shapes[i], other, rule.cutoff)) fallen &= ~(1u << lane);
                  }
                }
                tree.alive[bucket] &= static_cast<uint16_t>(~fallen);
              });
}

template <class Shape, class T>
int64_t keep_in_tree(const Contest<Shape>& contest, const BoxTreeView<T>& tree, uint32_t begin,
                     uint32_t end, int64_t limit, uint32_t* kept) {
  int64_t count = 0;
  for (uint32_t i = begin; i < end && count < limit; ++i) {
    const bool is_kept = settle(tree, tree.places[i]);
    if (is_kept) kept[count++] = i;
    if (is_kept || !Kind<Shape>::kGreedy) suppress_around(contest, tree, i);
  }
  return count;
}

uint32_t later_neighbours(const BoxTreeView<double>& tree, uint32_t place, uint32_t* found) {
  const Bucket<double>& own = tree.buckets[place / kFanOut];
  const Query<double> query{box_at(own, place % kFanOut), own.label[place % kFanOut], 0};
  const auto lanes_after = [](uint32_t index) { return ~1u << index % kFanOut; };
  uint32_t count = 0;
  const auto collect = [&](uint32_t bucket, uint32_t lanes = ~0u) {
    lanes &= suspects<Quad>(tree.buckets[bucket], query.box, query.label, Rule<double>{0, 0});
    for (lanes &= tree.alive[bucket]; lanes; lanes &= lanes - 1) {
      found[count++] = tree.members[bucket * kFanOut + lowest_lane(lanes)];
    }
  };
  // Upwards from its own bucket, and at each level down into the later siblings.
  uint32_t child = place / kFanOut;
  collect(child, lanes_after(place));
  for (int level = 0; level < tree.depth; ++level, child /= kFanOut) {
    const uint32_t node = child / kFanOut;
    const uint32_t later = children_in_reach(tree.levels[level][node], query) & lanes_after(child);
    visit_under(tree, level, node, later, query, collect);
  }
  return count;
}

template <class Shape>
constexpr SuppressionLeaves<Shape> kGreedyLeaves{keep_in_grid, keep_in_tree};

}  // namespace

extern const ShapeLeaves kShapeLeaves{kGreedyLeaves<Box<float>>,
                                      kGreedyLeaves<Box<double>>,
                                      kGreedyLeaves<Quad>,
                                      {nullptr, keep_in_tree},
                                      later_neighbours};

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
