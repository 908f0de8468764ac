// In each round, every open box with no better open rival is kept, and then the rivals of those are
// dropped. That is the greedy result, and a few rounds settle an ordinary scene. A chain, in which
// each box decides the next, would need as many rounds as boxes, so it is left to the spans.
#include "support/interrupt.h"
#include "suppress.cuh"
#include "tree.cuh"

namespace lagfast::cuda {
namespace {

constexpr int kRoundsBetweenWaits = 4;  // a guess

template <class Shape, class T = RealOf<Shape>>
__global__ void open_all(Contest<Shape> contest, Tree<T> tree, Marks open) {
  for (int64_t place = first_item(); place < contest.count; place += item_stride()) {
    if (!contest.dropped[tree.leaves[place].position]) mark(tree, open, place);
  }
}

template <class Shape, class T = RealOf<Shape>>
__global__ void elect(Contest<Shape> contest, Tree<T> tree, Marks open, Marks winners,
                      int64_t* is_kept) {
  for (int64_t place = first_item(); place < contest.count; place += item_stride()) {
    if (!open[place] || has_better_rival(contest, tree, open, tree.leaves[place])) continue;
    is_kept[tree.leaves[place].position] = 1;
    mark(tree, winners, place);
  }
}

// From here on, `dropped` stands for settled either way.
template <class Shape, class T = RealOf<Shape>>
__global__ void close_settled(Contest<Shape> contest, Tree<T> tree, Marks winners, Marks open,
                              uint64_t* left) {
  uint64_t still_open = 0;
  for (int64_t place = first_item(); place < contest.count; place += item_stride()) {
    const Entrant<T> own = tree.leaves[place];
    if (contest.dropped[own.position]) continue;
    if (winners[place] || has_better_rival(contest, tree, winners, own)) {
      contest.dropped[own.position] = true;
    } else {
      mark(tree, open, place);
      still_open += 1;
    }
  }
  add_warp_to(left, still_open);
}

// One block per image.
template <class Shape>
__global__ void flag_listed(Contest<Shape> contest, int64_t* is_kept) {
  const int* kept = contest.kept + contest.bounds[blockIdx.x];
  for (int64_t i = thread_index(); i < contest.kept_counts[blockIdx.x]; i += kBlock)
    is_kept[kept[i]] = 1;
}

__device__ int image_of(int64_t position, const int* bounds, int images) {
  int low = 0;
  for (int high = images; high - low > 1;) {
    const int middle = low + (high - low) / 2;
    (bounds[middle] <= position ? low : high) = middle;
  }
  return low;
}

template <class Shape>
__global__ void list_flagged(Contest<Shape> contest,
                             const int64_t* kept_before /* (count + 1,) */) {
  for (int64_t position = first_item(); position < contest.count; position += item_stride()) {
    const int image = image_of(position, contest.bounds, contest.images),
              begin = contest.bounds[image];
    const int64_t rank = kept_before[position] - kept_before[begin];
    const int64_t through = kept_before[position + 1] - kept_before[begin];
    if (through > rank) contest.kept[begin + rank] = static_cast<int>(position);
    if (position + 1 == contest.bounds[image + 1]) {
      contest.kept_counts[image] = static_cast<int>(lesser<int64_t>(through, contest.limit));
    }
  }
}

}  // namespace

template <class Shape>
void suppress_in_rounds(Queue& queue, const Contest<Shape>& contest, [[maybe_unused]] int longest) {
  const int count = contest.count;
  const auto tree = build_tree(queue, contest);
  const int64_t items = tree.first[tree.top + 1];
  const Marks open = queue.zeros<int>(items), winners = queue.scratch<int>(items);
  int64_t* is_kept = queue.zeros<int64_t>(count + int64_t{1});
  const auto keep_the_unrivalled = [&] {
    queue.launch_over(elect<Shape>, count, contest, tree, open, queue.clear(winners, items),
                      is_kept);
  };
  queue.launch_over(open_all<Shape>, count, contest, tree, open);

  if constexpr (Kind<Shape>::kGreedy) {
    uint64_t* counter = queue.scratch<uint64_t>(1);
    uint64_t left = count, before;
    do {
      poll_interrupt();
      for (int round = 0; round < kRoundsBetweenWaits; ++round) {
        keep_the_unrivalled();
        queue.launch_over(close_settled<Shape>, count, contest, tree, winners,
                          queue.clear(open, items), queue.clear(counter, 1));
      }
      before = left;
      left = queue.download(counter, 1)[0];
    } while (left > 0 && left < before / 2);
    if (left > 0) {
      suppress_in_spans(queue, contest, longest);
      queue.launch(flag_listed<Shape>, contest.images, kBlock, contest, is_kept);
    }
  } else {
    keep_the_unrivalled();
  }
  exclusive_sum(queue, is_kept, count + int64_t{1});
  queue.launch_over(list_flagged<Shape>, count, contest, is_kept);
}

template void suppress_in_rounds(Queue&, const Contest<Box<float>>&, int);
template void suppress_in_rounds(Queue&, const Contest<Box<double>>&, int);
template void suppress_in_rounds(Queue&, const Contest<Quad>&, int);
template void suppress_in_rounds(Queue&, const Contest<Gaussian>&, int);

}  // namespace lagfast::cuda
