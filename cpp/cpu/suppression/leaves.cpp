// Suppression in a tree, and the table of all suppression's leaves.
// Plain loops that the compiler vectorises. No standard templates here: see formulas/portable.h.
#include "cpu/suppression/leaves.h"

#include "cpu/suppression/rotated_grid.h"
#include "cpu/suppression/upright_grid.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {
namespace {

// The lanes that may clash with a box. For upright boxes, those that do.
template <class Shape, class T>
LAGFAST_FORMULA uint32_t suspects(const Bucket<T>& bucket, Box<T> box, int32_t label,
                                  Rule<T> rule) {
  if constexpr (Kind<Shape>::kIsItsBounds) {
    return clashing_lanes(bucket, box, label, rule.cutoff);
  } else {
    const T share = share_for(box, rule);
    return lanes_where([&](int i) {
      return in_reach(box, extent_of(box_at(bucket, i)), share) & (bucket.label[i] == label);
    });
  }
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
    reach[count] = children_in_reach(tree.levels[level - 1][nodes[count]], query) &
                   tree.alive_children[level - 1][nodes[count]];
    count += reach[count] != 0;
  }
  for (int i = 0; i < count; ++i) visit_under(tree, level - 1, nodes[i], reach[i], query, visit);
}

// Marks some boxes of a bucket as kept or suppressed. Searches pass over what that leaves empty.
template <class T>
LAGFAST_FORMULA void settle(const BoxTreeView<T>& tree, uint32_t bucket, uint32_t lanes) {
  uint32_t left = tree.alive[bucket] &= static_cast<uint16_t>(~lanes);
  for (uint32_t level = 0, child = bucket; !left && level < static_cast<uint32_t>(tree.depth);
       ++level, child /= kFanOut) {
    left = tree.alive_children[level][child / kFanOut] &=
        static_cast<uint16_t>(~(1u << child % kFanOut));
  }
}

template <class Shape, class T>
void suppress_around(const Contest<Shape>& contest, const BoxTreeView<T>& tree, uint32_t i) {
  const Box<T> box = contest.ranked.bounds[i];
  const int32_t label = contest.ranked.labels[i];
  const Rule<T> rule = contest.rule;
  visit_under(tree, tree.depth, 0, 1, Query<T>{box, label, share_for(box, rule)},
              [&](uint32_t bucket) {
                uint32_t fallen =
                    suspects<Shape>(tree.buckets[bucket], box, label, rule) & tree.alive[bucket];
                if constexpr (!Kind<Shape>::kIsItsBounds) {
                  for (uint32_t lanes = fallen; lanes; lanes &= lanes - 1) {
                    const int lane = lowest_lane(lanes);
                    const Shape& other = contest.shapes[tree.members[bucket * kFanOut + lane]];
                    if (!clash(contest.shapes[i], other, rule.cutoff)) fallen &= ~(1u << lane);
                  }
                }
                settle(tree, bucket, fallen);
              });
}

template <class Shape, class T>
int64_t keep_in_tree(const Contest<Shape>& contest, const BoxTreeView<T>& tree, uint32_t begin,
                     uint32_t end, int64_t limit, uint32_t* kept) {
  int64_t count = 0;
  for (uint32_t i = begin; i < end && count < limit; ++i) {
    const uint32_t bucket = tree.places[i] / kFanOut, lane = 1u << tree.places[i] % kFanOut;
    const bool is_kept = tree.alive[bucket] & lane;
    if (is_kept) {
      kept[count++] = i;
      settle(tree, bucket, lane);
    }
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

}  // namespace

extern const ShapeLeaves kShapeLeaves{{keep_in_grid}, {keep_in_grid},  {keep_in_tree},
                                      {keep_in_tree}, {keep_in_tree},  {keep_in_tree},
                                      keep_quads,     later_neighbours};

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
