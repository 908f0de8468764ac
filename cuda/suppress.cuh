// The greedy pass that nms and detect share, for a whole batch and in linear memory.
#pragma once

#include "formulas/overlap.h"
#include "queue.cuh"

namespace lagfast::cuda {

// Each image's candidates, best first, one image after another.
template <class T>
struct Contest {
  Box<T>* boxes;      // (count,)
  int64_t* labels;    // (count,)
  bool* dropped;      // (count,), true from the outset for those that may not take part
  const int* bounds;  // (images + 1,), where each image begins
  int* kept;          // (count,), the kept positions of each image, from where it begins
  int* kept_counts;   // (images,)
};

// Allocates one. The caller fills `boxes`, `labels` and `dropped`.
template <class T>
Contest<T> new_contest(Queue& queue, const std::vector<int>& bounds) {
  const int count = bounds.back();
  return {queue.scratch<Box<T>>(count), queue.scratch<int64_t>(count),
          queue.scratch<bool>(count),   queue.upload(bounds),
          queue.scratch<int>(count),    queue.zeros<int>(static_cast<int64_t>(bounds.size()) - 1)};
}

// Keeps at most `limit` of each image, and returns how many. It waits for the stream once.
template <class T>
std::vector<int> suppress(Queue& queue, const Contest<T>& contest, const std::vector<int>& bounds,
                          double threshold, int limit);

}  // namespace lagfast::cuda
