// The pass that nms and detect share, for a whole batch and in linear memory.
#pragma once

#include "contest.cuh"
#include "sorting.cuh"

namespace lagfast::cuda {

// Both fill `kept` and `kept_counts`. `longest` is the most candidates in any image.

// One block per image, in order. Its work is candidates times kept boxes, and it never waits.
template <class Shape>
void suppress_in_spans(Queue& queue, const Contest<Shape>& contest, int longest);

// The whole grid at once, pruned by a tree. It waits for the stream every few rounds.
template <class Shape>
void suppress_in_rounds(Queue& queue, const Contest<Shape>& contest, int longest);

constexpr int kWorthATree = 4096;  // a guess, which no GPU has measured

// A bound on the scratch memory of one image's contest and its suppression.
template <class Shape>
size_t bytes_to_suppress(int count) {
  constexpr size_t kForRounding = 32 * 256;
  // For each candidate: its label, flag and place; and the tree's keys, nodes and marks.
  constexpr size_t kContestBytes = sizeof(Shape) + 13,
                   kTreeBytes = sizeof(Entrant<RealOf<Shape>>) + 52;
  const size_t contest = kForRounding + count * kContestBytes;
  if (count <= kWorthATree) return contest;
  return contest + count * kTreeBytes + 2 * bytes_to_sort<uint64_t, int>(count) +
         bytes_to_sum(count + int64_t{1});
}

// Returns how many each image keeps.
template <class Shape>
std::vector<int> suppress(Queue& queue, const Contest<Shape>& contest,
                          const std::vector<int>& bounds) {
  int longest = 0;
  for (int i = 0; i < contest.images; ++i) longest = std::max(longest, bounds[i + 1] - bounds[i]);
  if constexpr (Kind<Shape>::kGreedy) {
    const bool may_keep_many = longest > kWorthATree && contest.limit > kWorthATree / 2;
    (may_keep_many ? suppress_in_rounds<Shape> : suppress_in_spans<Shape>)(queue, contest, longest);
  } else if (longest > 0) {
    suppress_in_rounds(queue, contest, longest);
  }
  return queue.download(contest.kept_counts, contest.images);
}

}  // namespace lagfast::cuda
