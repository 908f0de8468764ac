#include "ops/nms.h"

#include "cpu/suppression/suppress.h"
#include "support/radix_sort.h"

namespace lagfast::cpu {
namespace {

using namespace suppression;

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
  Scratch<Keyed<decltype(descending_key(Score{}))>> order(count);
  uint32_t finite = 0;
  for (uint32_t i = 0; i < count; ++i) {
    order[i].key = descending_key(scores[i]);
    order[i].index = i;
    finite += is_finite(scores[i]);
  }
  // Counted first, and removed only if need be, so that the loop vectorises.
  if (finite < count) {
    const auto unusable = [&](const auto& item) { return !is_finite(scores[item.index]); };
    order.shrink_to(std::remove_if(order.begin(), order.end(), unusable) - order.begin());
  }
  radix_sort(order, [](const auto& item) { return item.key; });
  return order;
}

// The boxes in the order's order. Those that are not finite are taken out of both.
template <class T, class Order>
Scratch<Box<T>> ranked_shapes(UprightRows<T> rows, uint32_t, Order& order) {
  Scratch<Box<T>> boxes(order.size());
  size_t finite = 0;
  for (size_t rank = 0; rank < order.size(); ++rank) boxes[rank] = rows.boxes[order[rank].index];
  for (const Box<T>& box : boxes) finite += is_finite(box);
  if (finite == order.size()) return boxes;
  for (size_t rank = 0, count = 0; rank < order.size(); ++rank) {
    if (!is_finite(boxes[rank])) continue;
    boxes[count] = boxes[rank];
    order[count++] = order[rank];
  }
  order.shrink_to(finite);
  return boxes;
}

// A bound on the side of any box's bounds, or NaN if some box may not be finite.
template <class T>
double longest_side(RotatedRows<T> rows, uint32_t count) {
  const size_t columns = columns_of(rows.format);
  size_t modest = 0;
  for (size_t i = 0; i < count * columns; ++i) modest += std::abs(rows.values[i]) < T(1e30);
  if (modest < count * columns) return NAN;
  double longest = 0;
  for (const T* row = rows.values; row != rows.values + count * columns; row += columns) {
    if (columns == 5) {
      longest = greater(longest, double{row[2]} + row[3]);
      continue;
    }
    for (int i = 0; i < 6; ++i) {
      for (int j = i + 2; j < 8; j += 2) longest = greater(longest, fabs(double{row[i]} - row[j]));
    }
  }
  return longest;
}

template <class T, class Order>
auto ranked_shapes(RotatedRows<T> rows, uint32_t given, Order& order) {
  const auto quad_at = [rows, &order](uint32_t rank) {
    constexpr uint32_t kAhead = 2 * kQuadsInABlock;
    if (rank + kAhead < order.size()) {
      const T* later = rows.values + size_t{order[rank + kAhead].index} * columns_of(rows.format);
      prefetch(later, 0);
      prefetch(later + columns_of(rows.format) - 1, 0);
    }
    return shape_at(rows, order[rank].index);
  };
  const double longest = longest_side(rows, given);
  if (is_finite(longest)) return Quads<std::decay_t<decltype(quad_at)>>{quad_at, longest};
  const auto unusable = [&](const auto& item) { return !is_finite(shape_at(rows, item.index)); };
  order.shrink_to(std::remove_if(order.begin(), order.end(), unusable) - order.begin());
  return measured(quad_at, static_cast<uint32_t>(order.size()));
}

template <class Rows, class Score>
void typed_nms(Rows rows, const Score* scores, const ScoredBoxes& input, double threshold,
               const Reserve<int64_t>& reserve) {
  const auto given = static_cast<uint32_t>(input.boxes.count);
  auto order = best_first(scores, given);
  const auto shapes = ranked_shapes(rows, given, order);
  const auto count = static_cast<uint32_t>(order.size());

  std::vector<int32_t> labels(count);
  if (input.labels) {
    const auto narrow = narrow_labels(input.labels, given);
    for (uint32_t rank = 0; rank < count; ++rank) labels[rank] = narrow[order[rank].index];
  }
  const Scratch<uint32_t> kept =
      suppress(shapes, labels.data(), count, rule_for(rows, threshold), count);
  int64_t* out = reserve(static_cast<int64_t>(kept.size()));
  for (const uint32_t rank : kept) *out++ = order[rank].index;
}

}  // namespace

void nms(const ScoredBoxes& input, double threshold, const Reserve<int64_t>& reserve) {
  with_types(input,
             [&](auto rows, auto* scores) { typed_nms(rows, scores, input, threshold, reserve); });
}

}  // namespace lagfast::cpu
