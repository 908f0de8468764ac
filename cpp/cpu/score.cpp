#include "ops/score.h"

#include <array>
#include <atomic>
#include <cstdlib>

#include "cpu/simd.h"
#include "support/threads.h"

namespace lagfast {
namespace {

constexpr int64_t kSlice = 32 * kTile;

template <class Visit>
void for_each_tile(SizeList boxes, int64_t begin, int64_t end, const Visit& visit) {
  for (end = std::min(end, boxes.count); begin < end; begin += kTile) {
    visit(boxes.sizes + begin, static_cast<int>(std::min<int64_t>(kTile, end - begin)));
  }
}

// The last side that still matches the anchor's, on the way to one that does not. Floats order as
// their bits do, and a rounded quotient is monotonic, so halving finds exactly where it turns.
float last_match(float anchor, float beyond, float threshold) {
  int64_t in = bit_cast<int32_t>(anchor), out = bit_cast<int32_t>(beyond);
  while (std::abs(in - out) > 1) {
    const auto middle = static_cast<int32_t>((in + out) / 2);
    const bool matches = size_ratio({bit_cast<float>(middle), 1}, {anchor, 1}) > threshold;
    (matches ? in : out) = middle;
  }
  return bit_cast<float>(static_cast<int32_t>(in));
}

Catchment catchment_of(Size anchor, float threshold) {
  if (threshold >= 1) return {{INFINITY, INFINITY}, {INFINITY, INFINITY}};  // 1 - 1e-9 rounds so
  return {{last_match(anchor.w, 0, threshold), last_match(anchor.h, 0, threshold)},
          {last_match(anchor.w, INFINITY, threshold), last_match(anchor.h, INFINITY, threshold)}};
}

}  // namespace

void fitness(SizeList boxes, int64_t with_area, Population population, Objective objective,
             double* means) {
  // Tasks cut across boxes and candidates, so that plenty of either keeps every thread busy.
  constexpr int kGroup = 32;
  const int64_t groups = divide_up(population.candidates, kGroup);
  const int64_t tasks = divide_up(boxes.count, kSlice) * groups;
  std::vector<std::atomic<uint64_t>> totals(population.candidates);
  parallel_for(tasks, thread_count(), [&](int64_t task, int) {
    const int64_t begin = task / groups * kSlice, first = task % groups * kGroup;
    const int members = static_cast<int>(std::min<int64_t>(kGroup, population.candidates - first));
    uint64_t sums[kGroup] = {};
    for_each_tile(boxes, begin, begin + kSlice, [&](const Size* tile, int count) {
      scoring_leaves().add_fitness(tile, count,
                                   population.anchors + first * population.anchors_each, members,
                                   population.anchors_each, objective, sums);
    });
    for (int p = 0; p < members; ++p) totals[first + p] += sums[p];
  });
  for (size_t p = 0; p < totals.size(); ++p) means[p] = mean_of_fixed(totals[p], with_area);
}

Tally tally(SizeList boxes, const LayeredAnchors& anchors, Objective objective) {
  const int workers = thread_count();
  std::vector<Catchment> catchments;
  for (int k = 0; k < anchors.first[anchors.layering.layers]; ++k) {
    catchments.push_back(catchment_of(anchors.sizes[k], objective.threshold));
  }
  std::vector<Tally> parts(workers);
  parallel_slices(boxes.count, kSlice, workers, [&](int64_t begin, int64_t end, int worker) {
    for_each_tile(boxes, begin, end, [&](const Size* tile, int count) {
      scoring_leaves().add_tally(tile, count, anchors, catchments.data(), objective, parts[worker]);
    });
  });
  using Words = std::array<uint64_t, kTallyWords>;
  Words total{};
  for (const Tally& part : parts) {
    const auto words = bit_cast<Words>(part);
    for (int i = 0; i < kTallyWords; ++i) total[i] += words[i];
  }
  return bit_cast<Tally>(total);
}

}  // namespace lagfast
