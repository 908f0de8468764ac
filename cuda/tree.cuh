// A packed tree over a contest's candidates, in the CPU tree's order, and the one query that it
// has.
#pragma once

#include "contest.cuh"
#include "formulas/tree_keys.h"
#include "sorting.cuh"
#include "threads.cuh"

namespace lagfast::cuda {

constexpr int kBranches = 8;
constexpr int kMaxLevels = 12;  // enough for 2^31 candidates

template <class T>
struct Node {
  Extent<T> extent;
  int64_t min_label, max_label;
};

// Level 0 is the candidates. Item i of any other level stands for those from 8 i of the one below.
template <class T>
struct Tree {
  Entrant<T>* leaves;
  Node<T>* nodes;                 // the levels above, end to end
  int64_t first[kMaxLevels + 1];  // where each level begins, if the leaves came first
  int top;
};

template <class T>
__host__ __device__ int64_t length_of(const Tree<T>& tree, int level) {
  return tree.first[level + 1] - tree.first[level];
}

template <class T>
__device__ Node<T> node_at(const Tree<T>& tree, int level, int64_t index) {
  if (level > 0) return tree.nodes[tree.first[level] - tree.first[1] + index];
  const Entrant<T> leaf = tree.leaves[index];
  return {extent_of(leaf.box), leaf.label, leaf.label};
}

template <class Shape>
__global__ void key_places(Contest<Shape> contest, Pairs<uint64_t, int> pairs, uint64_t* groups) {
  const int32_t typical = log_of_side(24.0f);
  for (int64_t i = first_item(); i < contest.count; i += item_stride()) {
    const TreeKey key = contest.dropped[i]
                            ? TreeKey{0, 0}
                            : tree_key(bounds_of(contest.shapes[i]), typical, typical);
    pairs.keys[i] = key.place;
    pairs.values[i] = static_cast<int>(i);
    groups[i] = static_cast<uint64_t>(contest.labels[i]) << 16 | key.group;
  }
}

static __global__ void key_groups(Pairs<uint64_t, int> pairs, const uint64_t* groups, int count) {
  for (int64_t i = first_item(); i < count; i += item_stride())
    pairs.keys[i] = groups[pairs.values[i]];
}

template <class Shape, class T = RealOf<Shape>>
__global__ void fill_leaves(Contest<Shape> contest, const int* order, Tree<T> tree) {
  for (int64_t place = first_item(); place < contest.count; place += item_stride()) {
    Entrant<T> leaf = entrant_at(contest, order[place]);
    if (contest.dropped[leaf.position]) leaf.box = {};  // a NaN would spoil the extents above it
    tree.leaves[place] = leaf;
  }
}

template <class T>
__global__ void fill_level(Tree<T> tree, int level) {
  for (int64_t index = first_item(); index < length_of(tree, level); index += item_stride()) {
    const int64_t begin = index * kBranches,
                  end = lesser(begin + kBranches, length_of(tree, level - 1));
    Node<T> node = node_at(tree, level - 1, begin);
    for (int64_t i = begin + 1; i < end; ++i) {
      const Node<T> child = node_at(tree, level - 1, i);
      node = {joined(node.extent, child.extent), lesser(node.min_label, child.min_label),
              greater(node.max_label, child.max_label)};
    }
    tree.nodes[tree.first[level] - tree.first[1] + index] = node;
  }
}

// There is at least one candidate.
template <class Shape, class T = RealOf<Shape>>
Tree<T> build_tree(Queue& queue, const Contest<Shape>& contest) {
  const int count = contest.count;
  Pairs<uint64_t, int> pairs{queue.scratch<uint64_t>(count), queue.scratch<int>(count)};
  uint64_t* groups = queue.scratch<uint64_t>(count);
  queue.launch_over(key_places<Shape>, count, contest, pairs, groups);
  pairs = sorted(queue, pairs, count, 64);
  queue.launch_over(key_groups, count, pairs, groups, count);
  pairs = sorted(queue, pairs, count, std::min(16 + contest.label_bits, 64));

  Tree<T> tree{queue.scratch<Entrant<T>>(count), nullptr, {0, count}, 0};
  while (length_of(tree, tree.top) > 1) {
    const int64_t length = divide_up(length_of(tree, tree.top), kBranches);
    tree.top += 1;
    tree.first[tree.top + 1] = tree.first[tree.top] + length;
  }
  tree.nodes = queue.scratch<Node<T>>(tree.first[tree.top + 1] - count);
  queue.launch_over(fill_leaves<Shape>, count, contest, pairs.values, tree);
  for (int level = 1; level <= tree.top; ++level) {
    queue.launch_over(fill_level<T>, length_of(tree, level), tree, level);
  }
  return tree;
}

// A set of candidates, as an array over all levels: the merit of the best member under each item,
// or 0 if there is none.
using Marks = int*;

__device__ inline int merit_of(int position) { return INT32_MAX - position; }

template <class T>
__device__ void mark(const Tree<T>& tree, Marks marks, int64_t place) {
  const int merit = merit_of(tree.leaves[place].position);
  for (int level = 0; level <= tree.top; ++level, place /= kBranches) {
    if (atomicMax(&marks[tree.first[level] + place], merit) > merit) return;
  }
}

// Whether a better member of the set clashes with the candidate. It walks the tree with no stack.
template <class Shape, class T>
__device__ bool has_better_rival(const Contest<Shape>& contest, const Tree<T>& tree, Marks set,
                                 const Entrant<T>& own) {
  const T share = share_for(own.box, contest.rule);
  const auto matters = [&](int level, int64_t index) {
    if (index >= length_of(tree, level) || set[tree.first[level] + index] <= merit_of(own.position))
      return false;
    const Node<T> node = node_at(tree, level, index);
    return own.label >= node.min_label && own.label <= node.max_label &&
           in_reach(own.box, node.extent, share);
  };
  int level = tree.top;
  int64_t index = 0;
  for (;;) {
    if (matters(level, index)) {
      if (level > 0) {
        level -= 1;
        index *= kBranches;
        continue;
      }
      if (clashes(contest, tree.leaves[index], own)) return true;
    }
    for (; index % kBranches == kBranches - 1; index /= kBranches) level += 1;
    if (level == tree.top) return false;
    index += 1;
  }
}

}  // namespace lagfast::cuda
