// Plain loops that the compiler vectorises, with boxes innermost. No standard templates here: see
// formulas/portable.h.
#include "cpu/leaves/anchors.h"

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

void locate(const Size* boxes, int count, const Layering& layering, SizeGrid grid,
            SizePoint* __restrict points, uint64_t* __restrict keys) {
  SizeTile tile;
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

void pack(const Size* boxes, int count, const Layering& layering, uint32_t* __restrict slots,
          uint64_t* __restrict entries) {
  using namespace window;
  alignas(64) float squared[kTile], least_squared[kTile];
  for (int i = 0; i < count; ++i) {
    const Size box{boxes[i].w, boxes[i].h};
    const uint32_t w = bit_cast<uint32_t>(box.w), h = bit_cast<uint32_t>(box.h);
    const uint32_t column = (w >> kShift) - kFirstCell, row = (h >> kShift) - kFirstCell;
    slots[i] = greater(column, row) < kSide ? row * kSide + column : kOutside;
    entries[i] =
        uint64_t{1} << 2 * kSumBits | uint64_t{w & kOffsetMask} << kSumBits | (h & kOffsetMask);
    squared[i] = squared_diagonal(box);
    least_squared[i] =
        squared_diagonal({bit_cast<float>(w & ~kOffsetMask), bit_cast<float>(h & ~kOffsetMask)});
  }
  for (int j = 0; j < layering.layers; ++j) {
    const float border = layering.squared_diagonals[j];
    for (int i = 0; i < count; ++i) {
      const bool past_a_border = (least_squared[i] <= border) & (squared[i] >= border);
      slots[i] = past_a_border ? kOutside : slots[i];
    }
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

template <Metric metric, int kFirstChild>
void score_brood(const Cloud& cloud, float threshold, const Size* __restrict brood,
                 const int32_t* earlier, const int32_t* later, int32_t* __restrict totals) {
  const Cloud c = cloud;
  int32_t sums[kBrood] = {};
  for (int i = 0; i < c.count; ++i) {
    const int32_t others = greater(earlier[i], later[i]);
    LAGFAST_UNROLL
    for (int child = kFirstChild; child < kBrood; ++child) {
      sums[child] += greater(
          others, cell_fitness({metric, threshold}, {c.w[i], c.h[i]}, c.weight[i], brood[child]));
    }
  }
  for (int child = kFirstChild; child < kBrood; ++child) totals[child] = sums[child];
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
        brood[child] = breed(genes[k], child, random, c, rules.floor);
      }
      // Child 0 is the parent, with which the set is as fit as the last brood left it.
      int32_t sums[kBrood] = {best};
      const auto score =
          generation == 0 && k == 0 ? score_brood<metric, 0> : score_brood<metric, 1>;
      score(c, objective.threshold, brood, earlier, later, sums);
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

}  // namespace

extern const AnchorLeaves kAnchorLeaves{census, locate, pack, evolve};

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
