// Greedy suppression is serial only in that a box waits for the better boxes that it overlaps. One
// block per image settles a span of candidates, a tile at a time. Then the whole grid drops every
// later box that the span's survivors suppress, so that little is left for the next span.
#include "support/interrupt.h"
#include "suppress.cuh"
#include "tiles.cuh"

namespace lagfast::cuda {
namespace {

// `from` and `to` count from each image's beginning. `settled` records how many were kept before.
template <class Shape>
__global__ void __launch_bounds__(kTile)
    settle_span(Contest<Shape> contest, int64_t from, int64_t to, int* settled) {
  const int begin = contest.bounds[blockIdx.x], before = contest.kept_counts[blockIdx.x];
  const int64_t end = lesser<int64_t>(begin + to, contest.bounds[blockIdx.x + 1]);
  const int count = settle_tiles(contest, begin + from, end, contest.kept + begin, before);
  // If it has changed, barriers came after every thread's read of the count.
  if (thread_index() == 0) {
    settled[blockIdx.x] = before;
    if (count != before) contest.kept_counts[blockIdx.x] = count;
  }
}

template <class Shape, class T = RealOf<Shape>>
__global__ void __launch_bounds__(kTile)
    drop_later(Contest<Shape> contest, int64_t from, int tiles, const int* settled) {
  __shared__ Entrant<T> tile[kTile];
  const int image = blockIdx.x / tiles;
  const int begin = contest.bounds[image], end = contest.bounds[image + 1];
  const int before = settled[image], count = contest.kept_counts[image];
  const int64_t base = begin + from + int64_t{blockIdx.x} % tiles * kTile;
  if (base >= end || count == contest.limit) return;

  const int position = static_cast<int>(lesser<int64_t>(base + thread_index(), end - 1));
  const bool alive = base + thread_index() < end && !contest.dropped[position];
  const bool stays = survives(
      alive, entrant_at(contest, position), contest,
      [&](int k) { return contest.kept[begin + before + k]; }, count - before, tile);
  if (alive && !stays) contest.dropped[position] = true;
}

}  // namespace

template <class Shape>
void suppress_in_spans(Queue& queue, const Contest<Shape>& contest, int longest) {
  // With few to keep, the best candidates usually fill the quota, and the rest are never looked at.
  const int64_t span = contest.limit <= kSpan ? longest : kSpan, images = contest.images;
  int* settled = queue.scratch<int>(images);
  for (int64_t from = 0; from < longest; from += span) {
    poll_interrupt();
    const int64_t to = std::min<int64_t>(from + span, longest);
    const int tiles = static_cast<int>(divide_up(longest - to, kTile));
    queue.launch(settle_span<Shape>, images, kTile, contest, from, to, settled);
    queue.launch(drop_later<Shape>, images * tiles, kTile, contest, to, tiles, settled);
  }
}

template void suppress_in_spans(Queue&, const Contest<Box<float>>&, int);
template void suppress_in_spans(Queue&, const Contest<Box<double>>&, int);
template void suppress_in_spans(Queue&, const Contest<Quad>&, int);

}  // namespace lagfast::cuda
