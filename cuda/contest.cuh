// The candidates of a whole batch, lined up for suppression.
#pragma once

#include "formulas/shapes.h"
#include "queue.cuh"

namespace lagfast::cuda {

// Each image's candidates, best first, one image after another.
template <class Shape>
struct Contest {
  Shape* shapes;      // (count,)
  int64_t* labels;    // (count,), which no two images share
  bool* dropped;      // (count,), true from the outset for those that may not take part
  const int* bounds;  // (images + 1,), where each image begins
  int* kept;          // (count,), the kept positions of each image, from where it begins
  int* kept_counts;   // (images,)
  int count, images;
  int limit;       // of kept boxes in an image
  int label_bits;  // in which labels can differ
  Rule<RealOf<Shape>> rule;
};

// Only allocates, so it has no `bounds`, and its counts are not cleared.
template <class Shape>
Contest<Shape> unbounded_contest(Queue& queue, int count, int images, int limit, int label_bits,
                                 Rule<RealOf<Shape>> rule) {
  return {queue.scratch<Shape>(count),
          queue.scratch<int64_t>(count),
          queue.scratch<bool>(count),
          nullptr,
          queue.scratch<int>(count),
          queue.scratch<int>(images),
          count,
          images,
          limit,
          label_bits,
          rule};
}

// The caller fills `shapes`, `labels` and `dropped`.
template <class Shape>
Contest<Shape> new_contest(Queue& queue, const std::vector<int>& bounds, int limit, int label_bits,
                           Rule<RealOf<Shape>> rule) {
  const int images = static_cast<int>(bounds.size()) - 1;
  auto contest = unbounded_contest<Shape>(queue, bounds.back(), images, limit, label_bits, rule);
  contest.bounds = queue.upload(bounds);
  queue.clear(contest.kept_counts, images);
  return contest;
}

// What most tests need of a candidate.
template <class T>
struct alignas(16) Entrant {
  Box<T> box;
  int64_t label;
  int position;
};

template <class Shape>
__device__ Entrant<RealOf<Shape>> entrant_at(const Contest<Shape>& contest, int position) {
  return {bounds_of(contest.shapes[position]), contest.labels[position], position};
}

// For two whose bounds overlap. Inlined at each use, the test of rotated boxes would swamp its
// callers.
template <class Shape>
__device__ __noinline__ bool shapes_clash(const Shape* better, const Shape* worse, double cutoff) {
  return clash(*better, *worse, cutoff);
}

template <class Shape, class T>
__device__ bool clashes(const Contest<Shape>& contest, const Entrant<T>& better,
                        const Entrant<T>& worse) {
  if (better.label != worse.label) return false;
  if constexpr (Kind<Shape>::kIsItsBounds) {
    return clash(better.box, worse.box, contest.rule.cutoff);
  } else {
    return shapes_clash(contest.shapes + better.position, contest.shapes + worse.position,
                        contest.rule.cutoff);
  }
}

}  // namespace lagfast::cuda
