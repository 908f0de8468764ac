// Greedy suppression is serial only in that a box waits for the better boxes that it overlaps. One
// block per image settles a span of candidates, a tile at a time. Then the whole grid drops every
// later box that the span's survivors suppress, so that little is left for the next span.
#include "support/interrupt.h"
#include "suppress.cuh"
#include "threads.cuh"

namespace lagfast::cuda {
namespace {

constexpr int kTile = 512;
constexpr int kWords = kTile / kWarp;
constexpr int kSpan = 4 * kTile;

template <class T>
struct alignas(16) Entrant {
  Box<T> box;
  int64_t label;
};

template <class T>
__device__ Entrant<T> entrant_at(const Contest<T>& contest, int position) {
  return {contest.boxes[position], contest.labels[position]};
}

// Which of the first `count` of 32 `others` clash with `own`, as bits. Most pairs do not even
// touch, and a first pass with no branch and no division rules those out.
template <class T>
__device__ unsigned rivals_among(const Entrant<T>* others, int count, const Entrant<T>& own,
                                 T cutoff) {
  if (count <= 0) return 0;
  unsigned touching = 0, rivals = 0;
#pragma unroll
  for (int k = 0; k < kWarp; ++k) {
    const Box<T> a = own.box, b = others[k].box;
    if ((a.x1 < b.x2) & (b.x1 < a.x2) & (a.y1 < b.y2) & (b.y1 < a.y2)) touching |= 1u << k;
  }
  if (count < kWarp) touching &= (1u << count) - 1;
  for (; touching != 0; touching &= touching - 1) {
    const int k = __ffs(static_cast<int>(touching)) - 1;
    if (others[k].label == own.label && iou_of(own.box, others[k].box) > cutoff) rivals |= 1u << k;
  }
  return rivals;
}

// The functions below hold barriers, so every thread of the block calls them.

// Whether this thread's box, if it is `alive`, stays so against `count` kept ones.
template <class T>
__device__ bool survives(bool alive, const Entrant<T>& own, const Contest<T>& contest,
                         const int* kept, int count, T cutoff, Entrant<T>* tile /* shared */) {
  for (int base = 0; base < count; base += kTile) {
    const int length = lesser(kTile, count - base);
    if (thread_index() < length) {
      tile[thread_index()] = entrant_at(contest, kept[base + thread_index()]);
    }
    __syncthreads();
    for (int k = 0; k < length && alive; k += kWarp) {
      alive = rivals_among(tile + k, length - k, own, cutoff) == 0;
    }
    __syncthreads();
  }
  return alive;
}

struct Rank {
  int before, total;
};

// Counts the threads whose flag is set. A barrier must pass before `words` is written again.
__device__ Rank rank_among(bool flag, unsigned* words /* shared, (kWords,) */) {
  const unsigned ballot = __ballot_sync(kAllLanes, flag);
  if (lane_index() == 0) words[warp_index()] = ballot;
  __syncthreads();
  Rank rank{__popc(ballot & ((1u << lane_index()) - 1)), 0};
  for (int word = 0; word < kWords; ++word) {
    rank.total += __popc(words[word]);
    if (word < warp_index()) rank.before += __popc(words[word]);
  }
  return rank;
}

// Whether box `thread_index()` of the tile is kept. A box is dropped once a better rival is kept,
// and kept once none is open. Each round settles the best open box at least, and usually most.
template <class T>
__device__ bool settle(const Entrant<T>* tile, int length, T cutoff, unsigned* kept_words,
                       unsigned* open_words) {
  const int own = thread_index();
  bool open = own < length, kept = false;
  const int better = open ? own : 0;
  unsigned rivals[kWords];
#pragma unroll 1
  for (int word = 0; word < kWords; ++word) {
    rivals[word] = rivals_among(tile + word * kWarp, better - word * kWarp, tile[own], cutoff);
  }
  while (__syncthreads_or(open)) {
    const unsigned kept_ballot = __ballot_sync(kAllLanes, kept);
    const unsigned open_ballot = __ballot_sync(kAllLanes, open);
    if (lane_index() == 0) {
      kept_words[warp_index()] = kept_ballot;
      open_words[warp_index()] = open_ballot;
    }
    __syncthreads();
    unsigned kept_rivals = 0, open_rivals = 0;
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      kept_rivals |= rivals[word] & kept_words[word];
      open_rivals |= rivals[word] & open_words[word];
    }
    if (open && (kept_rivals || !open_rivals)) {
      open = false;
      kept = !kept_rivals;
    }
  }
  return kept;
}

// `from` and `to` count from each image's beginning. `settled` records how many were kept before.
template <class T>
__global__ void __launch_bounds__(kTile)
    settle_span(Contest<T> contest, int64_t from, int64_t to, T cutoff, int limit, int* settled) {
  __shared__ Entrant<T> tile[kTile];
  __shared__ int positions[kTile];
  __shared__ unsigned words[2][kWords];
  const int begin = contest.bounds[blockIdx.x], before = contest.kept_counts[blockIdx.x];
  const int64_t end = lesser<int64_t>(begin + to, contest.bounds[blockIdx.x + 1]);
  int* const kept = contest.kept + begin;
  int count = before;
  for (int64_t base = begin + from; base < end && count < limit; base += kTile) {
    const int position = static_cast<int>(lesser(base + thread_index(), end - 1));
    const Entrant<T> own = entrant_at(contest, position);
    bool alive = base + thread_index() < end && !contest.dropped[position];
    alive = survives(alive, own, contest, kept + before, count - before, cutoff, tile);

    const Rank place = rank_among(alive, words[0]);
    if (alive) {
      tile[place.before] = own;
      positions[place.before] = position;
    }
    __syncthreads();
    const bool wins = settle(tile, place.total, cutoff, words[0], words[1]);
    const Rank winner = rank_among(wins, words[0]);
    if (wins && count + winner.before < limit) {
      kept[count + winner.before] = positions[thread_index()];
    }
    count = lesser(count + winner.total, limit);
    __syncthreads();
  }
  // If the loop ran, its barriers came after every thread's read of the count.
  if (thread_index() == 0) {
    settled[blockIdx.x] = before;
    if (count != before) contest.kept_counts[blockIdx.x] = count;
  }
}

template <class T>
__global__ void __launch_bounds__(kTile) drop_later(Contest<T> contest, int64_t from, int tiles,
                                                    T cutoff, int limit, const int* settled) {
  __shared__ Entrant<T> tile[kTile];
  const int image = blockIdx.x / tiles;
  const int begin = contest.bounds[image], end = contest.bounds[image + 1];
  const int before = settled[image], count = contest.kept_counts[image];
  const int64_t base = begin + from + int64_t{blockIdx.x} % tiles * kTile;
  if (base >= end || count == limit) return;

  const int position = static_cast<int>(lesser<int64_t>(base + thread_index(), end - 1));
  const bool alive = base + thread_index() < end && !contest.dropped[position];
  const bool stays = survives(alive, entrant_at(contest, position), contest,
                              contest.kept + begin + before, count - before, cutoff, tile);
  if (alive && !stays) contest.dropped[position] = true;
}

}  // namespace

template <class T>
std::vector<int> suppress(Queue& queue, const Contest<T>& contest, const std::vector<int>& bounds,
                          double threshold, int limit) {
  const auto images = static_cast<int64_t>(bounds.size()) - 1;
  int longest = 0;
  for (int64_t i = 0; i < images; ++i) longest = std::max(longest, bounds[i + 1] - bounds[i]);
  // With few to keep, the best candidates usually fill the quota, and the rest are never looked at.
  const int64_t span = limit <= kSpan ? longest : kSpan;
  const T cutoff = cutoff_for<T>(threshold);
  int* settled = queue.scratch<int>(images);
  for (int64_t from = 0; from < longest; from += span) {
    poll_interrupt();
    const int64_t to = std::min<int64_t>(from + span, longest);
    const int tiles = static_cast<int>(divide_up(longest - to, kTile));
    queue.launch(settle_span<T>, images, kTile, contest, from, to, cutoff, limit, settled);
    queue.launch(drop_later<T>, images * tiles, kTile, contest, to, tiles, cutoff, limit, settled);
  }
  return queue.download(contest.kept_counts, images);
}

template std::vector<int> suppress(Queue&, const Contest<float>&, const std::vector<int>&, double,
                                   int);
template std::vector<int> suppress(Queue&, const Contest<double>&, const std::vector<int>&, double,
                                   int);

}  // namespace lagfast::cuda
