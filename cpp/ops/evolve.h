// The genetic search's inner loop: many starts, each evolved by the rule in formulas/evolution.h.
#pragma once

#include <vector>

#include "formulas/evolution.h"

namespace lagfast {

struct WeightedSizes {
  std::vector<float> w, h, weight;

  int count() const { return static_cast<int>(w.size()); }
  Size operator[](int index) const { return {w[index], h[index]}; }
};

struct Start {
  const WeightedSizes* cells;  // not empty
  uint64_t key;
  std::vector<Gene> genes;
  int32_t fitness;  // out of kTotalWeight
};

// Updates the genes and fitness of each start. All of it is host memory; generations is at least 1.
void evolve(std::vector<Start>& starts, const EvolutionRules& rules);

}  // namespace lagfast
