// How one block settles a tile of candidates, with a thread for each.
#pragma once

#include "contest.cuh"
#include "threads.cuh"

namespace lagfast::cuda {

constexpr int kTile = 512;
constexpr int kSpan = 4 * kTile;
constexpr int kWords = kTile / kWarp;

// Which of the first `count` of 32 `others` clash with `own`, as bits. Most pairs do not even
// touch, and a first pass with no branch and no division rules those out.
template <class Shape, class T>
__device__ unsigned rivals_among(const Contest<Shape>& contest, const Entrant<T>* others, int count,
                                 const Entrant<T>& own) {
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
    if (clashes(contest, others[k], own)) rivals |= 1u << k;
  }
  return rivals;
}

// The functions below hold barriers, so every thread of the block calls them.

// Whether this thread's box, if it is `alive`, stays so against `count` kept ones.
template <class Shape, class T, class Position>
__device__ bool survives(bool alive, const Entrant<T>& own, const Contest<Shape>& contest,
                         const Position& position_of, int count, Entrant<T>* tile /* shared */) {
  for (int base = 0; base < count; base += kTile) {
    const int length = lesser(kTile, count - base);
    if (thread_index() < length) {
      tile[thread_index()] = entrant_at(contest, position_of(base + thread_index()));
    }
    __syncthreads();
    for (int k = 0; k < length && alive; k += kWarp) {
      alive = rivals_among(contest, tile + k, length - k, own) == 0;
    }
    __syncthreads();
  }
  return alive;
}

struct Rank {
  int before, total;
};

// Counts the threads whose flag is set. A barrier must pass before `words` is written again.
__device__ inline Rank rank_among(bool flag, unsigned* words /* shared, (kWords,) */) {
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
template <class Shape, class T>
__device__ bool settle(const Contest<Shape>& contest, const Entrant<T>* tile, int length,
                       unsigned* kept_words, unsigned* open_words) {
  const int own = thread_index();
  bool open = own < length, kept = false;
  const int better = open ? own : 0;
  unsigned rivals[kWords];
#pragma unroll 1
  for (int word = 0; word < kWords; ++word) {
    rivals[word] = rivals_among(contest, tile + word * kWarp, better - word * kWarp, tile[own]);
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

// Settles the candidates from `first` to `end`, which the `before` kept ones do not suppress. It
// adds to `kept`, and returns how many that then has.
template <class Shape, class T = RealOf<Shape>>
__device__ int settle_tiles(const Contest<Shape>& contest, int64_t first, int64_t end, int* kept,
                            int before) {
  __shared__ Entrant<T> tile[kTile];
  __shared__ unsigned words[2][kWords];
  int count = before;
  for (int64_t base = first; base < end && count < contest.limit; base += kTile) {
    const int position = static_cast<int>(lesser(base + thread_index(), end - 1));
    const Entrant<T> own = entrant_at(contest, position);
    bool alive = base + thread_index() < end && !contest.dropped[position];
    alive = survives(
        alive, own, contest, [&](int k) { return kept[before + k]; }, count - before, tile);

    const Rank place = rank_among(alive, words[0]);
    if (alive) tile[place.before] = own;
    __syncthreads();
    const bool wins = settle(contest, tile, place.total, words[0], words[1]);
    const Rank winner = rank_among(wins, words[0]);
    if (wins && count + winner.before < contest.limit) {
      kept[count + winner.before] = tile[thread_index()].position;
    }
    count = lesser(count + winner.total, contest.limit);
    __syncthreads();
  }
  return count;
}

}  // namespace lagfast::cuda
