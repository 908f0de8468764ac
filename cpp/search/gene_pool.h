// One layer's population between rounds of evolution: which starts go on, and the new ones made
// from them.
#pragma once

#include <vector>

#include "ops/evolve.h"

namespace lagfast {

class GenePool {
 public:
  GenePool(std::vector<Size> first_start, uint64_t key)
      : first_start_(std::move(first_start)), key_(key) {}

  // New starts: some drawn afresh, the others an elite start with one anchor moved onto a box.
  void explore(const WeightedSizes& cells, int count, std::vector<Start>& starts);

  // Leaves the `count` fittest starts that head for different optima.
  void cull(std::vector<Start>& starts, int count);

  // Hands over the fittest starts, to go on with on other cells. Their old scores are forgotten.
  void promote(const WeightedSizes& cells, int count, float step, std::vector<Start>& starts);

  // Takes back an evolved start. The elite keeps only the best of those that found one optimum.
  void admit(Start start);

  std::vector<Size> best() const;

 private:
  uint64_t next_key() { return derive(key_, issued_++); }

  std::vector<Size> first_start_;
  uint64_t key_;
  uint64_t issued_ = 0;
  std::vector<Start> elite_;  // fittest first
};

}  // namespace lagfast
