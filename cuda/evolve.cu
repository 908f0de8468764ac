#include <map>

#include "formulas/layers.h"
#include "ops/evolve.h"
#include "queue.cuh"
#include "threads.cuh"

namespace lagfast {
namespace {

using namespace cuda;

constexpr int kThreads = kBrood * kWarp;

struct Task {
  Cloud cloud;
  uint64_t key;
  int anchors;
  int64_t first_gene, first_scratch;
};

// One block evolves one start, and each of its warps breeds and scores one child.
// As on the CPU, the best of the other anchors is the better of the earlier and the later ones.
__global__ void __launch_bounds__(kThreads)
    evolve_starts(const Task* tasks, EvolutionRules rules, Gene* all_genes,
                  int32_t* scratch /* (anchors + 1, cells) for each task */, int32_t* fitness) {
  __shared__ Gene genes[kMaxAnchors];
  __shared__ Size brood[kBrood];
  __shared__ int32_t sums[kBrood];
  const Task task = tasks[blockIdx.x];
  const Cloud cloud = task.cloud;
  int32_t* const earlier = scratch + task.first_scratch;
  const auto later = [&](int k) { return earlier + (k + int64_t{1}) * cloud.count; };
  const auto earned = [&](int i, Size anchor) {
    return cell_fitness(rules.objective, {cloud.w[i], cloud.h[i]}, cloud.weight[i], anchor);
  };
  for (int k = thread_index(); k < task.anchors; k += kThreads) {
    genes[k] = all_genes[task.first_gene + k];
  }
  __syncthreads();

  int32_t best = 0;
  for (int generation = 0; generation < rules.generations; ++generation) {
    for (int i = thread_index(); i < cloud.count; i += kThreads) {
      earlier[i] = 0;
      int32_t from_later = 0;
      for (int k = task.anchors - 1; k >= 0; --k) {
        later(k)[i] = from_later;
        from_later = greater(from_later, earned(i, genes[k].size));
      }
    }
    __syncthreads();

    for (int k = 0; k < task.anchors; ++k) {
      const Size child =
          breed(genes[k], warp_index(), brood_key(task.key, generation, k), cloud, rules.min_side);
      int32_t sum = 0;
      for (int i = lane_index(); i < cloud.count; i += kWarp) {
        sum += greater(greater(earlier[i], later(k)[i]), earned(i, child));
      }
      sum = warp_sum(sum);
      if (lane_index() == 0) {
        brood[warp_index()] = child;
        sums[warp_index()] = sum;
      }
      __syncthreads();

      const int winner = fittest(sums);
      best = sums[winner];
      for (int i = thread_index(); i < cloud.count; i += kThreads) {
        earlier[i] = greater(earlier[i], earned(i, brood[winner]));
      }
      if (thread_index() == 0) genes[k] = successor(genes[k], winner, brood[winner]);
      __syncthreads();
    }
  }

  for (int k = thread_index(); k < task.anchors; k += kThreads) {
    all_genes[task.first_gene + k] = genes[k];
  }
  if (thread_index() == 0) fitness[blockIdx.x] = best;
}

Cloud upload_cloud(Queue& queue, const WeightedSizes& cells) {
  std::vector<float> columns = cells.w;
  columns.insert(columns.end(), cells.h.begin(), cells.h.end());
  columns.insert(columns.end(), cells.weight.begin(), cells.weight.end());
  const float* data = queue.upload(columns);
  return {data, data + cells.count(), data + 2 * cells.count(), cells.count()};
}

}  // namespace

void evolve(std::vector<Start>& starts, const EvolutionRules& rules) {
  Queue queue;
  std::map<const WeightedSizes*, Cloud> clouds;
  std::vector<Task> tasks;
  std::vector<Gene> genes;
  int64_t scratch_size = 0;
  for (const Start& start : starts) {
    if (!clouds.count(start.cells)) clouds[start.cells] = upload_cloud(queue, *start.cells);
    const int anchors = static_cast<int>(start.genes.size());
    tasks.push_back({clouds[start.cells], start.key, anchors, static_cast<int64_t>(genes.size()),
                     scratch_size});
    genes.insert(genes.end(), start.genes.begin(), start.genes.end());
    scratch_size += (anchors + int64_t{1}) * start.cells->count();
  }

  const auto count = static_cast<int64_t>(starts.size());
  Gene* device_genes = queue.upload(genes);
  int32_t* device_fitness = queue.scratch<int32_t>(count);
  queue.launch(evolve_starts, count, kThreads, queue.upload(tasks), rules, device_genes,
               queue.scratch<int32_t>(scratch_size), device_fitness);
  genes = queue.download(device_genes, static_cast<int64_t>(genes.size()));
  const std::vector<int32_t> fitness = queue.download(device_fitness, count);
  for (int64_t i = 0; i < count; ++i) {
    std::copy_n(genes.begin() + tasks[i].first_gene, tasks[i].anchors, starts[i].genes.begin());
    starts[i].fitness = fitness[i];
  }
}

}  // namespace lagfast
