// Plain loops that the compiler vectorises, with boxes innermost. No standard templates here: see
// formulas/portable.h.
#include "cpu/leaves/anchors.h"

#include "cpu/leaves/lanes.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {
namespace {

Census census(const Size* boxes, int count) {
  int valid = 0, with_area = 0, normalised = 0;
  for (int i = 0; i < count; ++i) {
    const Size box{boxes[i].w, boxes[i].h};
    valid += is_valid(box);
    with_area += has_area(box);
    normalised += looks_normalised(box);
  }
  int64_t first_invalid = kNoRow;
  if (valid < count) {
    for (first_invalid = 0; first_invalid < count - 1 && is_valid(boxes[first_invalid]);) {
      ++first_invalid;
    }
  }
  return {first_invalid, with_area, normalised};
}

struct Tile {
  alignas(64) float w[kTile], h[kTile];
};

void load(Tile& tile, const Size* boxes, int count) {
  for (int i = 0; i < count; ++i) {
    tile.w[i] = boxes[i].w;
    tile.h[i] = boxes[i].h;
  }
}

void find_bands(const Tile& tile, int count, const Layering& layering, int* __restrict bands) {
  for (int i = 0; i < count; ++i) bands[i] = 0;
  for (int j = 0; j < layering.layers; ++j) {
    const float border = layering.squared_diagonals[j];
    for (int i = 0; i < count; ++i) bands[i] += bands_passed({tile.w[i], tile.h[i]}, border);
  }
}

void locate(const Size* boxes, int count, const Layering& layering, SizeGrid grid,
            SizePoint* __restrict points, uint64_t* __restrict keys) {
  Tile tile;
  alignas(64) int bands[kTile];
  load(tile, boxes, count);
  find_bands(tile, count, layering, bands);
  for (int i = 0; i < count; ++i) {
    const Size box{tile.w[i], tile.h[i]};
    const SizePoint point = size_point(box, grid);
    points[i].w = point.w;
    points[i].h = point.h;
    keys[i] = cell_key(point, bands[i], grid) & (0 - static_cast<uint64_t>(has_area(box)));
  }
}

// out = max(floor, what `anchor` earns), cell by cell.
LAGFAST_FORMULA void raise(const Cloud& cloud, Objective objective, Size anchor,
                           const int32_t* __restrict floor, int32_t* __restrict out) {
  const Cloud c = cloud;
  for (int i = 0; i < c.count; ++i) {
    out[i] = greater(floor[i], cell_fitness(objective, {c.w[i], c.h[i]}, c.weight[i], anchor));
  }
}

// A brood needs the best of all other anchors. That is the better of those already replaced in this
// generation and those still to come, so its cost does not grow with the number of anchors.
template <Metric metric>
int32_t evolve_by(const Cloud& cloud, uint64_t key, const EvolutionRules& rules, Gene* genes,
                  int anchors, int32_t* scratch) {
  const Objective objective{metric, rules.objective.threshold};
  const Cloud c = cloud;
  const auto row = [&](int index) { return scratch + static_cast<int64_t>(index) * c.count; };
  const auto clear = [&](int index) { memset(row(index), 0, sizeof(int32_t) * c.count); };
  int32_t best = 0;
  clear(anchors - 1);
  for (int generation = 0; generation < rules.generations; ++generation) {
    for (int k = anchors - 1; k > 0; --k) raise(c, objective, genes[k].size, row(k), row(k - 1));
    clear(anchors);
    for (int k = 0; k < anchors; ++k) {
      const int32_t *earlier = row(anchors + k % 2), *later = row(k);
      const uint64_t random = brood_key(key, generation, k);
      Size brood[kBrood];
      for (int child = 0; child < kBrood; ++child) {
        brood[child] = breed(genes[k], child, random, c, rules.min_side);
      }
      int32_t sums[kBrood] = {};
      for (int i = 0; i < c.count; ++i) {
        const int32_t others = greater(earlier[i], later[i]);
        for (int child = 0; child < kBrood; ++child) {
          sums[child] +=
              greater(others, cell_fitness(objective, {c.w[i], c.h[i]}, c.weight[i], brood[child]));
        }
      }
      const int winner = fittest(sums);
      best = sums[winner];
      genes[k] = successor(genes[k], winner, brood[winner]);
      if (k + 1 < anchors) raise(c, objective, genes[k].size, earlier, row(anchors + (k + 1) % 2));
    }
  }
  return best;
}

int32_t evolve(const Cloud& cloud, uint64_t key, const EvolutionRules& rules, Gene* genes,
               int anchors, int32_t* scratch) {
  const auto run =
      rules.objective.metric == Metric::iou ? evolve_by<Metric::iou> : evolve_by<Metric::ratio>;
  return run(cloud, key, rules, genes, anchors, scratch);
}

template <Metric metric>
uint32_t tile_fitness(const Tile& tile, int count, const Size* anchors, int anchor_count,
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
  Tile tile;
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

template <Metric metric>
void match_layer(const Tile& tile, int count, const LayeredAnchors& anchors, int layer,
                 float threshold, Matches& __restrict matches, Winners& __restrict winners) {
  const int first = anchors.first[layer], end = anchors.first[layer + 1];
  for (int i = 0; i < count; ++i) {
    winners.anchor[i] = first;
    winners.score[i] = 0;
  }
  for (int k = first; k < end; ++k) {
    const Size anchor = anchors.sizes[k];
    for (int i = 0; i < count; ++i) {
      const Size box{tile.w[i], tile.h[i]};
      const float iou = size_iou(box, anchor), ratio = size_ratio(box, anchor);
      const float score = metric == Metric::iou ? iou : ratio;
      matches.count[i] += ratio > threshold;
      matches.best_iou[i] = greater(matches.best_iou[i], iou);
      winners.anchor[i] = greater(winners.anchor[i], k & mask_if(score > winners.score[i]));
      winners.score[i] = greater(winners.score[i], score);
    }
  }
  for (int i = 0; i < count; ++i) {
    const int if_better = layer & mask_if(winners.score[i] > matches.best[i]);
    matches.best_layer[i] = greater(matches.best_layer[i], if_better);
    matches.best[i] = greater(matches.best[i], winners.score[i]);
  }
}

// Counts only the boxes that the layer holds.
void tally_layer(const Tile& tile, int count, const int* bands, const LayeredAnchors& anchors,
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

void tally_size(const Tile& tile, int count, int size, float threshold, const Matches& matches,
                SizeTally& total) {
  uint32_t members = 0, recalled = 0, pairs = 0, iou = 0, fitness = 0;
  for (int i = 0; i < count; ++i) {
    const Size box{tile.w[i], tile.h[i]};
    const int member = mask_if((coco_size(box) == size) & has_area(box));
    members += 1 & member;
    recalled += (matches.count[i] > 0) & member;
    pairs += matches.count[i] & member;
    iou += to_fixed(matches.best_iou[i]) & member;
    fitness += fixed_fitness(matches.best[i], threshold) & member;
  }
  total.boxes += members;
  total.recalled += recalled;
  total.matches += pairs;
  total.best_iou += iou;
  total.fitness += fitness;
}

template <Metric metric>
void add_tally_by(const Size* boxes, int count, const LayeredAnchors& anchors, float threshold,
                  Tally& tally) {
  Tile tile;
  alignas(64) int bands[kTile];
  load(tile, boxes, count);
  find_bands(tile, count, anchors.layering, bands);

  Matches matches{};
  Winners winners;
  for (int layer = 0; layer < anchors.layering.layers; ++layer) {
    match_layer<metric>(tile, count, anchors, layer, threshold, matches, winners);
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
  for (int size = 0; size < kCocoSizes; ++size) {
    tally_size(tile, count, size, threshold, matches, tally.by_size[size]);
  }
}

void add_tally(const Size* boxes, int count, const LayeredAnchors& anchors, Objective objective,
               Tally& tally) {
  const auto add =
      objective.metric == Metric::iou ? add_tally_by<Metric::iou> : add_tally_by<Metric::ratio>;
  add(boxes, count, anchors, objective.threshold, tally);
}

void wh_iou(const Size* boxes, int64_t count, const Size* anchors, int64_t anchor_count,
            float* __restrict ious) {
  int64_t row = 0;
  if (anchor_count < kLanes) {
    // A short row is written as one full vector, whose excess the next rows overwrite.
    float w[kLanes], h[kLanes];
    for (int k = 0; k < kLanes; ++k) {
      w[k] = anchors[k % anchor_count].w;
      h[k] = anchors[k % anchor_count].h;
    }
    for (; (count - row) * anchor_count >= kLanes; ++row) {
      const Size box = boxes[row];
      float* out = ious + row * anchor_count;
      LAGFAST_KEEP_LOOP
      for (int k = 0; k < kLanes; ++k) out[k] = size_iou(box, {w[k], h[k]});
    }
  }
  for (; row < count; ++row) {
    const Size box = boxes[row];
    float* out = ious + row * anchor_count;
    for (int64_t k = 0; k < anchor_count; ++k) out[k] = size_iou(box, {anchors[k].w, anchors[k].h});
  }
}

}  // namespace

extern const AnchorLeaves kAnchorLeaves{census, locate, evolve, add_fitness, add_tally, wh_iou};

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
