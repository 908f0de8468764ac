// The pass that nms and detect share, for a whole batch and in linear memory.
#pragma once

#include "contest.cuh"

namespace lagfast::cuda {

// Both fill `kept` and `kept_counts`. `longest` is the most candidates in any image.

// One block per image, in order. Its work is candidates times kept boxes, and it never waits.
template <class Shape>
void suppress_in_spans(Queue& queue, const Contest<Shape>& contest, int longest);

// The whole grid at once, pruned by a tree. It waits for the stream every few rounds.
template <class Shape>
void suppress_in_rounds(Queue& queue, const Contest<Shape>& contest, int longest);

// Returns how many each image keeps.
template <class Shape>
std::vector<int> suppress(Queue& queue, const Contest<Shape>& contest,
                          const std::vector<int>& bounds) {
  constexpr int kWorthATree = 4096;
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
