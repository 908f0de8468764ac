#include "ops/nms.h"

#include <memory>

#include "cpu/suppress.h"
#include "support/radix_sort.h"

namespace lagfast::cpu {
namespace {

template <class Key>
struct Keyed {
  Key key;
  uint32_t index;
};

// Labels that fit 32 bits, so that a vector holds as many of them as of coordinates.
std::vector<int32_t> narrow_labels(const int64_t* labels, uint32_t count) {
  std::vector<int32_t> narrow(count);
  if (std::all_of(labels, labels + count, [](int64_t label) { return label >> 24 == 0; })) {
    for (uint32_t i = 0; i < count; ++i) narrow[i] = static_cast<int32_t>(labels[i]);
    return narrow;
  }
  std::vector<Keyed<uint64_t>> sorted(count);
  for (uint32_t i = 0; i < count; ++i) sorted[i] = {static_cast<uint64_t>(labels[i]), i};
  radix_sort(sorted, [](const auto& item) { return item.key; });
  int32_t rank = 0;
  for (uint32_t i = 1; i < count; ++i) {
    if (sorted[i].key != sorted[i - 1].key) ++rank;
    narrow[sorted[i].index] = rank;
  }
  return narrow;
}

template <class Score>
auto best_first(const Score* scores, uint32_t count) {
  std::vector<Keyed<decltype(descending_key(Score{}))>> order(count);
  uint32_t finite = 0;
  for (uint32_t i = 0; i < count; ++i) {
    order[i].key = descending_key(scores[i]);
    order[i].index = i;
    finite += is_finite(scores[i]);
  }
  // Counted first, and removed only if need be, so that the loop vectorises.
  if (finite < count) {
    const auto unusable = [&](const auto& item) { return !is_finite(scores[item.index]); };
    order.erase(std::remove_if(order.begin(), order.end(), unusable), order.end());
  }
  radix_sort(order, [](const auto& item) { return item.key; });
  return order;
}

template <class Rows, class Score>
void typed_nms(Rows rows, const Score* scores, const ScoredBoxes& input, double threshold,
               const Reserve<int64_t>& reserve) {
  using Shape = typename Rows::Shape;
  const auto given = static_cast<uint32_t>(input.boxes.count);
  auto order = best_first(scores, given);
  const std::unique_ptr<Shape[]> shapes(new Shape[order.size()]);
  uint32_t count = static_cast<uint32_t>(order.size()), finite = 0;
  for (uint32_t rank = 0; rank < count; ++rank) shapes[rank] = shape_at(rows, order[rank].index);
  for (uint32_t rank = 0; rank < count; ++rank) finite += is_finite(shapes[rank]);
  if (finite < count) {
    count = 0;
    for (size_t rank = 0; rank < order.size(); ++rank) {
      if (!is_finite(shapes[rank])) continue;
      shapes[count] = shapes[rank];
      order[count++] = order[rank];
    }
  }

  std::vector<int32_t> labels(count);
  if (input.labels) {
    const auto narrow = narrow_labels(input.labels, given);
    for (uint32_t rank = 0; rank < count; ++rank) labels[rank] = narrow[order[rank].index];
  }
  const Scratch<uint32_t> kept =
      suppress(shapes.get(), labels.data(), count, rule_for(rows, threshold), count);
  int64_t* out = reserve(static_cast<int64_t>(kept.size()));
  for (const uint32_t rank : kept) *out++ = order[rank].index;
}

}  // namespace

void nms(const ScoredBoxes& input, double threshold, const Reserve<int64_t>& reserve) {
  with_types(input,
             [&](auto rows, auto* scores) { typed_nms(rows, scores, input, threshold, reserve); });
}

}  // namespace lagfast::cpu
