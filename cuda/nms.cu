#include "ops/nms.h"
#include "sorting.cuh"
#include "suppress.cuh"
#include "threads.cuh"

namespace lagfast::cuda {
namespace {

template <class Score, class Key>
__global__ void key_scores(const Score* scores, int count, Pairs<Key, int> pairs) {
  for (int64_t i = first_item(); i < count; i += item_stride()) {
    pairs.keys[i] = descending_key(scores[i]);
    pairs.values[i] = static_cast<int>(i);
  }
}

template <class Rows, class Score>
__global__ void line_up(Rows rows, const Score* scores, const int64_t* labels, const int* order,
                        Contest<typename Rows::Shape> contest) {
  for (int64_t rank = first_item(); rank < contest.count; rank += item_stride()) {
    const int i = order[rank];
    const auto shape = shape_at(rows, i);
    contest.shapes[rank] = shape;
    contest.labels[rank] = labels ? labels[i] : 0;
    contest.dropped[rank] = !(is_finite(shape) && is_finite(scores[i]));
  }
}

__global__ void write_indices(const int* kept, int count, const int* order, int64_t* indices) {
  for (int64_t i = first_item(); i < count; i += item_stride()) indices[i] = order[kept[i]];
}

template <class Rows, class Score>
void typed_nms(const Context& context, Rows rows, const Score* scores, const ScoredBoxes& input,
               double threshold, const Reserve<int64_t>& reserve) {
  using Key = decltype(descending_key(Score{}));
  Queue queue(context);
  const int count = static_cast<int>(input.boxes.count);
  queue.set_aside(count * (sizeof(Key) + sizeof(int)) + bytes_to_sort<Key, int>(count) +
                  bytes_to_suppress<typename Rows::Shape>(count));
  const Pairs<Key, int> pairs{queue.scratch<Key>(count), queue.scratch<int>(count)};
  queue.launch_over(key_scores<Score, Key>, count, scores, count, pairs);
  const int* order = sorted(queue, pairs, count, 8 * sizeof(Key)).values;

  const std::vector<int> bounds{0, count};
  const auto contest =
      new_contest<typename Rows::Shape>(queue, bounds, count, rule_for(rows, threshold));
  queue.launch_over(line_up<Rows, Score>, count, rows, scores, input.labels, order, contest);
  const int kept = suppress(queue, contest, bounds)[0];
  queue.launch_over(write_indices, kept, contest.kept, kept, order, reserve(kept));
}

}  // namespace

void nms(const Context& context, const ScoredBoxes& input, double threshold,
         const Reserve<int64_t>& reserve) {
  with_types(input, [&](auto rows, auto* scores) {
    typed_nms(context, rows, scores, input, threshold, reserve);
  });
}

}  // namespace lagfast::cuda
