#include "ops/nms.h"
#include "sorting.cuh"
#include "suppress.cuh"
#include "tiles.cuh"

namespace lagfast::cuda {
namespace {

template <class Rows, class Score>
struct Input {
  using Shape = typename Rows::Shape;
  using Key = decltype(descending_key(Score{}));

  Rows rows;
  const Score* scores;
  const int64_t* labels;  // or null
  int count;

  __device__ void enter(int i, int64_t rank, const Contest<Shape>& contest) const {
    const Shape shape = shape_at(rows, i);
    contest.shapes[rank] = shape;
    contest.labels[rank] = labels ? labels[i] : 0;
    contest.dropped[rank] = !(is_finite(shape) && is_finite(scores[i]));
  }
};

// A bitonic sort by key and then by value. `count` is a power of two. It holds barriers.
template <class Key>
__device__ void sort_in_a_block(Key* keys, uint16_t* values, int count) {
  for (int run = 2; run <= count; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      for (int pair = thread_index(); pair < count / 2; pair += kTile) {
        const int low = 2 * pair - (pair & (gap - 1)), high = low + gap;
        const Key a = keys[low], b = keys[high];
        const uint16_t i = values[low], j = values[high];
        if ((a > b || (a == b && i > j)) != ((low & run) == 0)) continue;
        keys[low] = b, keys[high] = a;
        values[low] = j, values[high] = i;
      }
    }
  }
  __syncthreads();
}

// All of NMS for up to a span of boxes, in one launch. That limit is a guess.
template <class In>
__global__ void __launch_bounds__(kTile)
    suppress_a_few(In input, Contest<typename In::Shape> contest, int64_t* indices) {
  using Key = typename In::Key;
  __shared__ Key keys[kSpan];
  __shared__ uint16_t order[kSpan];
  int padded = 1;
  while (padded < input.count) padded *= 2;
  for (int i = thread_index(); i < padded; i += kTile) {
    keys[i] = i < input.count ? descending_key(input.scores[i]) : ~Key{0};
    order[i] = static_cast<uint16_t>(i);
  }
  sort_in_a_block(keys, order, padded);
  for (int rank = thread_index(); rank < input.count; rank += kTile) {
    input.enter(order[rank], rank, contest);
  }
  __syncthreads();
  const int kept = settle_tiles(contest, 0, input.count, contest.kept, 0);
  for (int i = thread_index(); i < kept; i += kTile) indices[i] = order[contest.kept[i]];
  if (thread_index() == 0) *contest.kept_counts = kept;
}

template <class In>
__global__ void key_scores(In input, Pairs<typename In::Key, int> pairs) {
  for (int64_t i = first_item(); i < input.count; i += item_stride()) {
    pairs.keys[i] = descending_key(input.scores[i]);
    pairs.values[i] = static_cast<int>(i);
  }
}

template <class In>
__global__ void enter_in_order(In input, const int* order, Contest<typename In::Shape> contest) {
  for (int64_t rank = first_item(); rank < input.count; rank += item_stride()) {
    input.enter(order[rank], rank, contest);
  }
}

__global__ void write_indices(const int* kept, int count, const int* order, int64_t* indices) {
  for (int64_t i = first_item(); i < count; i += item_stride()) indices[i] = order[kept[i]];
}

template <class In, class Shape = typename In::Shape>
int of_a_few(Queue& queue, In input, Rule<RealOf<Shape>> rule, const Reserve<int64_t>& reserve) {
  const int count = input.count;
  queue.set_aside(bytes_to_suppress<Shape>(count));
  Contest<Shape> contest = unbounded_contest<Shape>(queue, count, 1, count, 0, rule);
  queue.launch(suppress_a_few<In>, 1, kTile, input, contest, reserve(count));
  return queue.download(contest.kept_counts, 1)[0];
}

template <class In, class Shape = typename In::Shape, class Key = typename In::Key>
int of_many(Queue& queue, In input, Rule<RealOf<Shape>> rule, const Reserve<int64_t>& reserve) {
  const int count = input.count;
  queue.set_aside(count * (sizeof(Key) + sizeof(int)) + bytes_to_sort<Key, int>(count) +
                  bytes_to_suppress<Shape>(count));
  const Pairs<Key, int> pairs{queue.scratch<Key>(count), queue.scratch<int>(count)};
  queue.launch_over(key_scores<In>, count, input, pairs);
  const int* order = sorted(queue, pairs, count, 8 * sizeof(Key)).values;

  const std::vector<int> bounds{0, count};
  const auto contest = new_contest<Shape>(queue, bounds, count, input.labels ? 64 : 0, rule);
  queue.launch_over(enter_in_order<In>, count, input, order, contest);
  const int kept = suppress(queue, contest, bounds)[0];
  queue.launch_over(write_indices, kept, contest.kept, kept, order, reserve(kept));
  return kept;
}

template <class Rows, class Score>
int typed_nms(Queue& queue, Rows rows, const Score* scores, const ScoredBoxes& given,
              double threshold, const Reserve<int64_t>& reserve) {
  const Input<Rows, Score> input{rows, scores, given.labels, static_cast<int>(given.boxes.count)};
  const auto rule = rule_for(rows, threshold);
  return input.count <= kSpan ? of_a_few(queue, input, rule, reserve)
                              : of_many(queue, input, rule, reserve);
}

}  // namespace

int64_t nms(const Context& context, const ScoredBoxes& input, double threshold,
            const Reserve<int64_t>& reserve) {
  Queue queue(context);
  int kept = 0;
  with_types(input, [&](auto rows, auto* scores) {
    kept = typed_nms(queue, rows, scores, input, threshold, reserve);
  });
  return kept;
}

}  // namespace lagfast::cuda
