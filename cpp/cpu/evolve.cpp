#include "ops/evolve.h"

#include "cpu/simd.h"
#include "support/threads.h"

namespace lagfast {

void evolve(std::vector<Start>& starts, const EvolutionRules& rules) {
  const int workers = thread_count();
  std::vector<std::vector<int32_t>> scratch(workers);
  parallel_for(static_cast<int64_t>(starts.size()), workers, [&](int64_t index, int worker) {
    Start& start = starts[index];
    const WeightedSizes& cells = *start.cells;
    const Cloud cloud{cells.w.data(), cells.h.data(), cells.weight.data(), cells.count()};
    scratch[worker].resize((start.genes.size() + 2) * cells.w.size());
    start.fitness =
        anchor_leaves().evolve(cloud, start.key, rules, start.genes.data(),
                               static_cast<int>(start.genes.size()), scratch[worker].data());
  });
}

}  // namespace lagfast
