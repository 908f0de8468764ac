// Plain loops that the compiler vectorises, with boxes innermost. No standard templates here: see
// formulas/portable.h.
#include "cpu/leaves/scoring.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {
namespace {

template <Metric metric>
uint32_t tile_fitness(const SizeTile& tile, int count, const Size* anchors, int anchor_count,
                      float threshold) {
  alignas(64) float best[kTile];
  for (int i = 0; i < count; ++i) best[i] = match(metric, {tile.w[i], tile.h[i]}, anchors[0]);
  for (int k = 1; k < anchor_count; ++k) {
    const Size anchor = anchors[k];
    for (int i = 0; i < count; ++i) {
      best[i] = greater(best[i], match(metric, {tile.w[i], tile.h[i]}, anchor));
    }
  }
  uint32_t sum = 0;
  for (int i = 0; i < count; ++i) sum += fixed_fitness(best[i], threshold);
  return sum;
}

void add_fitness(const Size* boxes, int count, const Size* population, int candidates,
                 int anchors_each, Objective objective, uint64_t* sums) {
  const auto score =
      objective.metric == Metric::iou ? tile_fitness<Metric::iou> : tile_fitness<Metric::ratio>;
  SizeTile tile;
  load(tile, boxes, count);
  for (int p = 0; p < candidates; ++p, population += anchors_each) {
    sums[p] += score(tile, count, population, anchors_each, objective.threshold);
  }
}

// What each box of a tile has found among the anchors so far.
struct Matches {
  alignas(64) int count[kTile];  // of ratio matches above the threshold
  alignas(64) float best_iou[kTile], best[kTile];
  alignas(64) int best_layer[kTile];
};

// Each box's best anchor on one layer.
struct Winners {
  alignas(64) int anchor[kTile];
  alignas(64) float score[kTile];
};

// All bits set if the condition holds. Masking with it keeps branches out of a vector loop.
LAGFAST_FORMULA int mask_if(bool condition) { return -static_cast<int>(condition); }

template <class Test>
LAGFAST_FORMULA int count_if(int count, const Test& test) {
  int total = 0;
  for (int i = 0; i < count; ++i) total += test(i);
  return total;
}

// One comparison, of bits: below the range, the difference wraps round.
LAGFAST_FORMULA bool is_within(float side, float low, float high) {
  const uint32_t start = bit_cast<uint32_t>(low);
  return bit_cast<uint32_t>(side) - start <= bit_cast<uint32_t>(high) - start;
}

// Several anchors at a time, so that a box's running results are loaded and stored less often.
template <Metric metric, int kCount>
void match_some(const SizeTile& tile, int count, const Size* __restrict sizes,
                const Catchment* __restrict catchments, int first, Matches& __restrict matches,
                Winners& __restrict winners) {
  for (int i = 0; i < count; ++i) {
    const Size box{tile.w[i], tile.h[i]};
    int matched = matches.count[i], winner = winners.anchor[i];
    float best_iou = matches.best_iou[i], best = winners.score[i];
    LAGFAST_UNROLL
    for (int n = 0; n < kCount; ++n) {
      const Size anchor = sizes[first + n];
      const Catchment& reach = catchments[first + n];
      const float iou = size_iou(box, anchor);
      const float score = metric == Metric::iou ? iou : size_ratio(box, anchor);
      matched += is_within(box.w, reach.smallest.w, reach.largest.w) &
                 is_within(box.h, reach.smallest.h, reach.largest.h);
      best_iou = greater(best_iou, iou);
      winner = score > best ? first + n : winner;
      best = greater(best, score);
    }
    matches.count[i] = matched;
    matches.best_iou[i] = best_iou;
    winners.anchor[i] = winner;
    winners.score[i] = best;
  }
}

template <Metric metric>
void match_layer(const SizeTile& tile, int count, const LayeredAnchors& anchors,
                 const Catchment* catchments, int layer, Matches& __restrict matches,
                 Winners& __restrict winners) {
  const int end = anchors.first[layer + 1];
  int k = anchors.first[layer];
  for (int i = 0; i < count; ++i) {
    winners.anchor[i] = k;
    winners.score[i] = 0;
  }
  for (; k + 3 <= end; k += 3)
    match_some<metric, 3>(tile, count, anchors.sizes, catchments, k, matches, winners);
  for (; k < end; ++k)
    match_some<metric, 1>(tile, count, anchors.sizes, catchments, k, matches, winners);
  for (int i = 0; i < count; ++i) {
    const int if_better = layer & mask_if(winners.score[i] > matches.best[i]);
    matches.best_layer[i] = greater(matches.best_layer[i], if_better);
    matches.best[i] = greater(matches.best[i], winners.score[i]);
  }
}

// Counts only the boxes that the layer holds.
void tally_layer(const SizeTile& tile, int count, const int* bands, const LayeredAnchors& anchors,
                 int layer, float threshold, const Winners& winners, Tally& tally) {
  alignas(64) int winner_or_none[kTile];
  uint32_t fitness = 0;
  for (int i = 0; i < count; ++i) {
    const int held = mask_if(layer_holds(layer, bands[i]) & has_area({tile.w[i], tile.h[i]}));
    fitness += fixed_fitness(winners.score[i], threshold) & held;
    winner_or_none[i] = winners.anchor[i] | ~held;
  }
  tally.layer_fitness[layer] += fitness;
  for (int k = anchors.first[layer]; k < anchors.first[layer + 1]; ++k) {
    tally.wins[k] += count_if(count, [&](int i) { return winner_or_none[i] == k; });
  }
}

void tally_sizes(const SizeTile& tile, int count, float threshold, const Matches& matches,
                 Tally& tally) {
  // A tile's counts of boxes are small enough to share a word.
  constexpr int kRecalledShift = 16;
  uint32_t counts[kCocoSizes] = {}, pairs[kCocoSizes] = {}, ious[kCocoSizes] = {},
           fitness[kCocoSizes] = {};
  for (int i = 0; i < count; ++i) {
    const Size box{tile.w[i], tile.h[i]};
    const int own_size = coco_size(box) | mask_if(!has_area(box));
    const uint32_t own_counts = 1 | (matches.count[i] > 0) << kRecalledShift;
    const uint32_t own_iou = to_fixed(matches.best_iou[i]);
    const uint32_t own_fitness = fixed_fitness(matches.best[i], threshold);
    LAGFAST_UNROLL
    for (int size = 0; size < kCocoSizes; ++size) {
      const int member = mask_if(own_size == size);
      counts[size] += own_counts & member;
      pairs[size] += matches.count[i] & member;
      ious[size] += own_iou & member;
      fitness[size] += own_fitness & member;
    }
  }
  for (int size = 0; size < kCocoSizes; ++size) {
    SizeTally& total = tally.by_size[size];
    total.boxes += counts[size] % (1 << kRecalledShift);
    total.recalled += counts[size] >> kRecalledShift;
    total.matches += pairs[size];
    total.best_iou += ious[size];
    total.fitness += fitness[size];
  }
}

template <Metric metric>
void add_tally_by(const Size* boxes, int count, const LayeredAnchors& anchors,
                  const Catchment* catchments, float threshold, Tally& tally) {
  SizeTile tile;
  alignas(64) int bands[kTile];
  load(tile, boxes, count);
  find_bands(tile, count, anchors.layering, bands);

  Matches matches{};
  Winners winners;
  for (int layer = 0; layer < anchors.layering.layers; ++layer) {
    prefetch_next(boxes, layer, anchors.layering.layers);
    match_layer<metric>(tile, count, anchors, catchments, layer, matches, winners);
    tally_layer(tile, count, bands, anchors, layer, threshold, winners, tally);
    if (metric == Metric::ratio) {
      tally.layer_trained[layer] +=
          count_if(count, [&](int i) { return winners.score[i] > threshold; });
    }
  }
  for (int layer = 0; metric == Metric::iou && layer < anchors.layering.layers; ++layer) {
    tally.layer_trained[layer] += count_if(count, [&](int i) {
      return (matches.best_layer[i] == layer) & has_area({tile.w[i], tile.h[i]});
    });
  }
  tally_sizes(tile, count, threshold, matches, tally);
}

void add_tally(const Size* boxes, int count, const LayeredAnchors& anchors,
               const Catchment* catchments, Objective objective, Tally& tally) {
  const auto add =
      objective.metric == Metric::iou ? add_tally_by<Metric::iou> : add_tally_by<Metric::ratio>;
  add(boxes, count, anchors, catchments, objective.threshold, tally);
}

}  // namespace

extern const ScoringLeaves kScoringLeaves{add_fitness, add_tally};

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
