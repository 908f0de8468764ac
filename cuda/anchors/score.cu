#include "host.h"
#include "ops/score.h"
#include "queue.cuh"
#include "threads.cuh"

namespace lagfast {
namespace {

using namespace cuda;

constexpr int kBoxesPerThread = 8;

// Exact, since a fused multiply-add gives what a product has lost by rounding. Rounding keeps
// order, so the quotient of the best fraction is the best quotient, to the bit.
__device__ bool exceeds(Fraction one, Fraction other) {
  const float product = other.part * one.whole;
  return fmaf(one.part, other.whole, -product) > fmaf(other.part, one.whole, -product);
}

template <Metric metric>
__device__ Fraction match_fraction(Size box, Size anchor) {
  if (metric == Metric::iou) return iou_fraction(box, anchor);
  const Fraction across = side_fraction(box.w, anchor.w), down = side_fraction(box.h, anchor.h);
  return exceeds(across, down) ? down : across;
}

// A block scores 32 candidates on a share of the boxes, which it holds in registers. Lane p of each
// warp keeps the total of candidate p.
template <Metric metric>
__global__ void __launch_bounds__(kBlock)
    sum_fitness(SizeList boxes, Population population, float threshold, int shares,
                uint64_t* totals) {
  const int64_t first_candidate = int64_t{blockIdx.x} / shares * kWarp;
  const int members =
      static_cast<int>(lesser<int64_t>(kWarp, population.candidates - first_candidate));
  constexpr int64_t kSpan = kBlock * kBoxesPerThread;
  uint64_t total = 0;
  for (int64_t base = blockIdx.x % shares * kSpan; base < boxes.count; base += shares * kSpan) {
    Size own[kBoxesPerThread];
#pragma unroll
    for (int j = 0; j < kBoxesPerThread; ++j) {
      const int64_t i = base + j * kBlock + thread_index();
      own[j] = i < boxes.count ? boxes.sizes[i] : Size{0, 0};
    }
    const Size* anchors = population.anchors + first_candidate * population.anchors_each;
    for (int p = 0; p < members; ++p, anchors += population.anchors_each) {
      Fraction best[kBoxesPerThread];
#pragma unroll
      for (int j = 0; j < kBoxesPerThread; ++j) best[j] = {0, 1};
      for (int k = 0; k < population.anchors_each; ++k) {
        const Size anchor = anchors[k];
#pragma unroll
        for (int j = 0; j < kBoxesPerThread; ++j) {
          const Fraction score = match_fraction<metric>(own[j], anchor);
          best[j] = exceeds(score, best[j]) ? score : best[j];
        }
      }
      uint32_t sum = 0;
#pragma unroll
      for (int j = 0; j < kBoxesPerThread; ++j) sum += fixed_fitness(quotient(best[j]), threshold);
      sum = warp_sum(sum);
      if (lane_index() == p) total += sum;
    }
  }
  if (lane_index() < members) atomicAdd(atomic(&totals[first_candidate + lane_index()]), total);
}

__global__ void take_means(const uint64_t* totals, int64_t count, int64_t boxes, double* means) {
  for (int64_t p = first_item(); p < count; p += item_stride()) {
    means[p] = mean_of_fixed(totals[p], boxes);
  }
}

// Loops over layers and size classes are unrolled, so that each thread's totals stay in registers.
__global__ void __launch_bounds__(kBlock)
    tally_boxes(SizeList boxes, const LayeredAnchors* anchors, Objective objective, Tally* tally) {
  __shared__ unsigned wins[kMaxAnchors];
  for (int k = thread_index(); k < kMaxAnchors; k += kBlock) wins[k] = 0;
  __syncthreads();

  SizeTally by_size[kCocoSizes] = {};
  uint64_t layer_fitness[kMaxLayers] = {};
  unsigned trained[kMaxLayers] = {};
  for (int64_t i = first_item(); i < boxes.count; i += item_stride()) {
    const Size box = boxes.sizes[i];
    if (!has_area(box)) continue;
    const int band = band_of(box, anchors->layering);
    float best_iou = 0, best = 0;
    int matches = 0, best_layer = 0;
#pragma unroll
    for (int layer = 0; layer < kMaxLayers; ++layer) {
      if (layer >= anchors->layering.layers) break;
      float layer_best = 0;
      int winner = anchors->first[layer];
#pragma unroll 1
      for (int k = winner; k < anchors->first[layer + 1]; ++k) {
        const Size anchor = anchors->sizes[k];
        const float iou = size_iou(box, anchor), ratio = size_ratio(box, anchor);
        const float score = objective.metric == Metric::iou ? iou : ratio;
        matches += ratio > objective.threshold;
        best_iou = greater(best_iou, iou);
        if (score > layer_best) winner = k;
        layer_best = greater(layer_best, score);
      }
      if (objective.metric == Metric::ratio) trained[layer] += layer_best > objective.threshold;
      if (layer_best > best) best_layer = layer;
      best = greater(best, layer_best);
      if (layer_holds(layer, band)) {
        layer_fitness[layer] += fixed_fitness(layer_best, objective.threshold);
        atomicAdd(&wins[winner], 1u);
      }
    }
#pragma unroll
    for (int layer = 0; layer < kMaxLayers; ++layer) {
      trained[layer] += objective.metric == Metric::iou && layer == best_layer;
    }
#pragma unroll
    for (int size = 0; size < kCocoSizes; ++size) {
      const unsigned is_own = size == coco_size(box);
      by_size[size].boxes += is_own;
      by_size[size].recalled += is_own * (matches > 0);
      by_size[size].matches += is_own * matches;
      by_size[size].best_iou += is_own * to_fixed(best_iou);
      by_size[size].fitness += is_own * fixed_fitness(best, objective.threshold);
    }
  }
  __syncthreads();

  for (int k = thread_index(); k < kMaxAnchors; k += kBlock) {
    if (wins[k] != 0) atomicAdd(atomic(&tally->wins[k]), uint64_t{wins[k]});
  }
#pragma unroll
  for (int layer = 0; layer < kMaxLayers; ++layer) {
    add_warp_to(&tally->layer_fitness[layer], layer_fitness[layer]);
    add_warp_to(&tally->layer_trained[layer], trained[layer]);
  }
#pragma unroll
  for (int size = 0; size < kCocoSizes; ++size) {
    SizeTally& total = tally->by_size[size];
    add_warp_to(&total.boxes, by_size[size].boxes);
    add_warp_to(&total.recalled, by_size[size].recalled);
    add_warp_to(&total.matches, by_size[size].matches);
    add_warp_to(&total.best_iou, by_size[size].best_iou);
    add_warp_to(&total.fitness, by_size[size].fitness);
  }
}

}  // namespace

void fitness(SizeList boxes, int64_t with_area, Population population, Objective objective,
             double* means) {
  Queue queue(current_context());
  uint64_t* totals = queue.zeros<uint64_t>(population.candidates);
  const int shares = static_cast<int>(queue.blocks_for(divide_up(boxes.count, kBoxesPerThread)));
  const auto kernel =
      objective.metric == Metric::iou ? &sum_fitness<Metric::iou> : &sum_fitness<Metric::ratio>;
  queue.launch(kernel, shares * divide_up(population.candidates, kWarp), kBlock, boxes, population,
               objective.threshold, shares, totals);
  queue.launch_over(take_means, population.candidates, totals, population.candidates, with_area,
                    means);
}

Tally tally(SizeList boxes, const LayeredAnchors& anchors, Objective objective) {
  Queue queue(current_context());
  Tally* totals = queue.zeros<Tally>(1);
  queue.launch_over(tally_boxes, boxes.count, boxes, queue.upload<LayeredAnchors>({anchors}),
                    objective, totals);
  return queue.download(totals, 1)[0];
}

}  // namespace lagfast
