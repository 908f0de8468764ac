// The rule by which one start evolves. In each generation every anchor in turn has a brood of
// children, and the child with which the whole set is fittest takes its place.
#pragma once

#include "formulas/rotated_ratio.h"

namespace lagfast {

// One cell's share of a layer. The weights of a layer sum to kTotalWeight.
constexpr float kTotalWeight = 1 << 30;

struct Cloud {
  const float* w;       // (count,)
  const float* h;       // (count,)
  const float* weight;  // (count,)
  int count;
};

struct Gene {
  Size size;
  float step;  // how far its children stray, relative to its size
};

// How small an anchor may be. A floor on the area leaves thin anchors free.
struct Floor {
  float side;
  float area;
};

struct EvolutionRules {
  Objective objective;
  Floor floor;
  int generations;
};

// Child 0 is the parent itself and wins ties, so a start never gets worse.
constexpr int kBrood = 8;
constexpr int kReseededChild = kBrood - 1;
constexpr float kWidestStep = 0.3f;
constexpr float kFinestStep = 1e-4f;

// Counter-based random numbers: SplitMix64's output function, keyed by a path of integers.
LAGFAST_FORMULA uint64_t derive(uint64_t key, uint64_t branch) {
  uint64_t z = key + (branch + 1) * 0x9E3779B97F4A7C15u;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
  z = (z ^ z >> 27) * 0x94D049BB133111EBu;
  return z ^ z >> 31;
}

LAGFAST_FORMULA int random_below(uint64_t random, int bound) {
  return static_cast<int>((random >> 32) * static_cast<uint64_t>(bound) >> 32);
}

LAGFAST_FORMULA uint64_t brood_key(uint64_t start_key, int generation, int anchor) {
  return derive(start_key, static_cast<uint64_t>(generation) << 32 | static_cast<uint32_t>(anchor));
}

LAGFAST_FORMULA Size bounded(Size size, Floor floor) {
  const float w = clamped(size.w, floor.side, kMaxSide), h = clamped(size.h, floor.side, kMaxSide);
  if (w * h >= floor.area) return {w, h};
  // A little more than enough: the back ends rely on a bounded size being left as it is.
  const float growth = sqrtf(floor.area / (w * h)) * (1 + 0x1p-21f);
  return {lesser(w * growth, kMaxSide), lesser(h * growth, kMaxSide)};
}

// The step in x is additive, so it can leave 0 and change sign. Its scale, the rotated curve's
// height (Eq. 4), makes it the same relative change for a sliver as for a square.
LAGFAST_FORMULA Size mutated(Size size, float reshape, float grow) {
  const float x = rotated_ratio(size);
  return size_at(x + 2 * reshape * sqrtf(x * x + 2), sqrtf(squared_diagonal(size)) * (1 + grow));
}

LAGFAST_FORMULA Size breed(Gene parent, int child, uint64_t key, const Cloud& cloud, Floor floor) {
  const float u = static_cast<float>(static_cast<int>(key & 0xFFFF) - 0x8000) * 0x1p-15f;
  const float v = static_cast<float>(static_cast<int>(key >> 16 & 0xFFFF) - 0x8000) * 0x1p-15f;
  const float a = u * parent.step, b = v * parent.step;
  Size size = parent.size;
  if (child == 1) size = mutated(size, a, b);
  if (child == 2) size = mutated(size, -a, -b);
  if (child == 3) size = mutated(size, -b, a);
  if (child == 4) size = mutated(size, b, -a);
  // Fitness has ridges along equal width and equal height, which only these two can follow.
  if (child == 5) size.w *= 1 + a;
  if (child == 6) size.h *= 1 + b;
  if (child == kReseededChild) {
    const int cell = random_below(key, cloud.count);
    size = {cloud.w[cell], cloud.h[cell]};
  }
  return bounded(size, floor);
}

// What one cell adds to the fitness of a set, if `anchor` is its best.
LAGFAST_FORMULA int32_t cell_fitness(Objective objective, Size cell, float weight, Size anchor) {
  const float score = match(objective.metric, cell, anchor);
  return static_cast<int32_t>(score > objective.threshold ? score * weight : 0.0f);
}

LAGFAST_FORMULA int fittest(const int32_t* fitness /* (kBrood,) */) {
  int winner = 0;
  for (int child = 1; child < kBrood; ++child) {
    if (fitness[child] > fitness[winner]) winner = child;
  }
  return winner;
}

LAGFAST_FORMULA Gene successor(Gene parent, int winner, Size size) {
  const float step = winner == kReseededChild ? kWidestStep
                     : winner == 0            ? parent.step * 0.5f
                                              : parent.step * 1.1f;
  return {size, clamped(step, kFinestStep, kWidestStep)};
}

}  // namespace lagfast
