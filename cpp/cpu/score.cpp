#include "ops/score.h"

#include <array>
#include <atomic>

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
      anchor_leaves().add_fitness(tile, count, population.anchors + first * population.anchors_each,
                                  members, population.anchors_each, objective, sums);
    });
    for (int p = 0; p < members; ++p) totals[first + p] += sums[p];
  });
  for (size_t p = 0; p < totals.size(); ++p) means[p] = mean_of_fixed(totals[p], with_area);
}

Tally tally(SizeList boxes, const LayeredAnchors& anchors, Objective objective) {
  const int workers = thread_count();
  std::vector<Tally> parts(workers);
  parallel_slices(boxes.count, kSlice, workers, [&](int64_t begin, int64_t end, int worker) {
    for_each_tile(boxes, begin, end, [&](const Size* tile, int count) {
      anchor_leaves().add_tally(tile, count, anchors, objective, parts[worker]);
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
