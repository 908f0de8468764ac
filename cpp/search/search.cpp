#include "search/search.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "search/gene_pool.h"
#include "search/layer_cells.h"
#include "search/ratio_kmeans.h"
#include "search/starts.h"
#include "support/interrupt.h"
#include "support/threads.h"

namespace lagfast {
namespace {

struct Stage {
  int cells_per_anchor;
  int starts;
  int generations;
  float step;
};

// First try many starts on a coarse summary. Then refine the best few on a fine one.
constexpr Stage kExplore{64, 16, 10, kWidestStep};

struct Effort {
  int trial_generations;  // after which the hopeless starts of a round stop
  Stage polish[2];
};

constexpr Effort kUsual{3, {{256, 10, 12, 0.1f}, {512, 3, 20, 0.06f}}};
constexpr Effort kThorough{kExplore.generations, {{256, 10, 12, 0.1f}, {1536, 3, 24, 0.06f}}};

// A box's score drops from the threshold to 0, so a high threshold makes fitness rugged.
const Effort& effort_for(Objective objective) {
  return objective.threshold > 0.3f ? kThorough : kUsual;
}

// By what factor the layer that is worst off has too few cells for its anchors.
double cell_shortfall(const std::vector<LayerCells>& layers, const std::vector<int>& counts) {
  constexpr double kCellsPerAnchor = 128;
  double shortfall = 0;
  for (size_t j = 0; j < layers.size(); ++j) {
    const bool each_box_has_a_cell = layers[j].boxes() == layers[j].points().size();
    if (each_box_has_a_cell) continue;
    shortfall = std::max(shortfall, kCellsPerAnchor * counts[j] / layers[j].effective_cells());
  }
  return shortfall;
}

// Each further bit at least halves the shortfall, and at most quadruples the cells.
int grid_bits_for(double shortfall, size_t cells) {
  constexpr size_t kMostCells = 1 << 18;
  int bits = kUsualGrid.bits;
  while (shortfall > 1 && 4 * cells <= kMostCells && bits < kMaxGridBits) {
    bits += 1;
    shortfall /= 2;
    cells *= 4;
  }
  return bits;
}

// One pass at 32 cells to an octave serves most data. Where a layer's boxes huddle in few cells,
// that would blur what its anchors should tell apart, so the pass is repeated on a finer grid.
std::vector<LayerCells> summarise_finely_enough(SizeList boxes, const Layering& layering,
                                                const std::vector<int>& counts) {
  const std::vector<Cell> cells = summarise(boxes, layering, kUsualGrid);
  std::vector<LayerCells> layers = LayerCells::split(cells, layering.layers);
  const int bits = grid_bits_for(cell_shortfall(layers, counts), cells.size());
  if (bits == kUsualGrid.bits) return layers;
  return LayerCells::split(summarise(boxes, layering, {bits, false}), layering.layers);
}

// A layer's cells for each stage. An empty layer has none, and so keeps its start.
std::vector<WeightedSizes> stage_cells(const LayerCells& cells, int anchors, const Effort& effort) {
  if (cells.boxes() == 0) return {};
  const int scale = std::clamp(anchors, 9, 64);
  std::vector<int> budgets{kExplore.cells_per_anchor * scale};
  for (const Stage& stage : effort.polish) budgets.push_back(stage.cells_per_anchor * scale);
  return cells.coarsened(budgets);
}

struct Layer {
  std::vector<WeightedSizes> cells;
  std::optional<GenePool> pool;
  std::vector<Start> running;
};

// Evolves the starts of all layers in one call, so that a back end has the most to do at once.
void evolve_all(std::vector<Layer>& layers, EvolutionRules rules, int generations) {
  poll_interrupt();
  std::vector<Start> starts;
  for (Layer& layer : layers) {
    std::move(layer.running.begin(), layer.running.end(), std::back_inserter(starts));
  }
  // A start that was drawn from the boxes may lie under the floor.
  for (Start& start : starts) {
    for (Gene& gene : start.genes) gene.size = bounded(gene.size, rules.floor);
  }
  rules.generations = generations;
  evolve(starts, rules);
  auto next = starts.begin();
  for (Layer& layer : layers) {
    for (Start& start : layer.running) start = std::move(*next++);
  }
}

void admit_all(std::vector<Layer>& layers) {
  for (Layer& layer : layers) {
    for (Start& start : layer.running) layer.pool->admit(std::move(start));
    layer.running.clear();
  }
}

void explore(std::vector<Layer>& layers, const EvolutionRules& rules, int generations) {
  constexpr int kStartsThatGoOn = 6;
  const int trial = effort_for(rules.objective).trial_generations;
  for (Layer& layer : layers) {
    if (!layer.cells.empty()) layer.pool->explore(layer.cells[0], kExplore.starts, layer.running);
  }
  evolve_all(layers, rules, std::min(generations, trial));
  if (generations > trial) {
    for (Layer& layer : layers) layer.pool->cull(layer.running, kStartsThatGoOn);
    evolve_all(layers, rules, generations - trial);
  }
  admit_all(layers);
}

void improve(std::vector<Layer>& layers, const SearchSettings& settings) {
  const EvolutionRules rules{settings.objective, settings.floor, 0};
  for (int64_t left = settings.generations; left > 0; left -= kExplore.generations) {
    explore(layers, rules, static_cast<int>(std::min<int64_t>(left, kExplore.generations)));
  }
  const auto& polish = effort_for(settings.objective).polish;
  for (size_t i = 0; i < std::size(polish); ++i) {
    for (Layer& layer : layers) {
      if (layer.cells.empty()) continue;
      layer.pool->promote(layer.cells[i + 1], polish[i].starts, polish[i].step, layer.running);
    }
    evolve_all(layers, rules, polish[i].generations);
    admit_all(layers);
  }
}

// With fewer distinct sizes than anchors, some anchors coincide. A repeated anchor adds no fitness,
// so it is moved to a nearby scale.
std::vector<Size> distinct_by_area(const std::vector<Size>& found, Floor floor) {
  std::vector<Size> sizes;
  for (const Size unbounded : found) {
    const Size original = bounded(unbounded, floor);
    const bool can_grow = std::max(original.w, original.h) < kMaxSide / 1024;
    Size size = original;
    const auto is_twin = [&](Size other) { return size_ratio(size, other) > 0.9995f; };
    for (float scale = 1.25f; std::any_of(sizes.begin(), sizes.end(), is_twin); scale += 0.25f) {
      const float factor = can_grow ? scale : 1 / scale;
      size = bounded({original.w * factor, original.h * factor}, floor);
    }
    sizes.push_back(size);
  }
  std::sort(sizes.begin(), sizes.end(),
            [](Size a, Size b) { return std::pair(a.w * a.h, a.w) < std::pair(b.w * b.h, b.w); });
  return sizes;
}

}  // namespace

std::vector<std::vector<Size>> search_anchors(SizeList boxes, const Layering& layering,
                                              const std::vector<int>& counts,
                                              const SearchSettings& settings) {
  const bool layered = layering.layers > 0;
  // With no evolution, the start is the result, so it uses exact ratios. Otherwise the cells will
  // do.
  const bool paper_start_only = layered && settings.generations == 0;
  const int ratio_bits = paper_start_only ? kRatioGrid.bits : 7;
  const std::vector<LayerCells> summary =
      paper_start_only ? LayerCells::split(summarise(boxes, layering, kRatioGrid), layering.layers)
                       : summarise_finely_enough(boxes, layering, counts);

  std::vector<Layer> layers(counts.size());
  parallel_for(static_cast<int64_t>(layers.size()), thread_count(), [&](int64_t j, int) {
    const uint64_t key = derive(derive(settings.seed, 0), j);
    if (!paper_start_only)
      layers[j].cells = stage_cells(summary[j], counts[j], effort_for(settings.objective));
    layers[j].pool.emplace(layered ? paper_start(summary[j], counts[j],
                                                 sqrtf(layering.squared_diagonals[j]), ratio_bits)
                                   : kmeans_start(layers[j].cells[1], counts[j], key),
                           key);
  });
  if (settings.generations > 0) improve(layers, settings);

  std::vector<std::vector<Size>> result;
  for (const Layer& layer : layers) {
    result.push_back(distinct_by_area(layer.pool->best(), settings.floor));
  }
  return result;
}

}  // namespace lagfast
