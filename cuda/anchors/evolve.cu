// A step is one anchor's brood, for every start at once, and each step is a launch. A thread has
// one cell of one start, on which it scores the whole brood, so a start spreads over many blocks.
#include <map>

#include "host.h"
#include "ops/evolve.h"
#include "queue.cuh"
#include "support/interrupt.h"
#include "threads.cuh"

namespace lagfast {
namespace {

using namespace cuda;

static_assert(kBlock == kBrood * kWarp, "each warp adds up one child's scores");

struct Brood {
  Gene parent;
  Size children[kBrood];
  int32_t sums[kBrood];
};

struct Task {
  Cloud cloud;
  uint64_t key;
  int anchors;
  Gene* genes;
  // As on the CPU, the best of the other anchors is the better of the earlier and the later ones.
  int32_t* earlier;  // (cells,)
  int32_t* later;    // (anchors, cells)
  // In a step, one is added to, the one before it is read, and the third is cleared.
  Brood* broods;  // (3,)
  int32_t* fitness;
};

struct Share {
  int task, first_cell;
};

// Every block first settles the last brood for itself. Only a start's first block stores the
// outcome, and no block reads that gene from memory in the same step.
__global__ void __launch_bounds__(kBlock)
    take_step(const Task* tasks, const Share* shares, EvolutionRules rules, int step) {
  __shared__ Size children[kBrood];
  __shared__ int32_t scores[kBrood][kBlock];
  const Share share = shares[blockIdx.x];
  const Task task = tasks[share.task];
  const Cloud cloud = task.cloud;
  const int steps = rules.generations * task.anchors;
  if (step > steps) return;
  const bool leads = share.first_cell == 0;

  const int last = step == 0 ? -1 : (step - 1) % task.anchors;
  Gene settled{};
  if (step > 0) {
    const Brood& brood = task.broods[(step - 1) % 3];
    const int winner = fittest(brood.sums);
    settled = successor(brood.parent, winner, brood.children[winner]);
    if (leads && thread_index() == 0) {
      task.genes[last] = settled;
      *task.fitness = brood.sums[winner];
    }
  }
  if (step == steps) return;

  const auto gene = [&](int index) { return index == last ? settled : task.genes[index]; };
  const int k = step % task.anchors;
  Brood& brood = task.broods[step % 3];
  if (const int child = thread_index(); child < kBrood) {
    const uint64_t key = brood_key(task.key, step / task.anchors, k);
    children[child] = breed(gene(k), child, key, cloud, rules.floor);
    if (leads) {
      if (child == 0) brood.parent = gene(k);
      brood.children[child] = children[child];
      task.broods[(step + 1) % 3].sums[child] = 0;
    }
  }
  __syncthreads();

  const int cell = share.first_cell + thread_index();
  const bool has_cell = cell < cloud.count;
  const auto earned = [&](Size anchor) {
    return cell_fitness(rules.objective, {cloud.w[cell], cloud.h[cell]}, cloud.weight[cell],
                        anchor);
  };
  const auto later = [&](int index) { return task.later + int64_t{index} * cloud.count + cell; };
  int32_t others = 0;
  if (has_cell) {
    if (k == 0) {
      for (int index = task.anchors - 1, best = 0; index >= 0; --index) {
        *later(index) = best;
        best = greater(best, earned(gene(index).size));
      }
    }
    task.earlier[cell] = k == 0 ? 0 : greater(task.earlier[cell], earned(settled.size));
    others = greater(task.earlier[cell], *later(k));
  }
#pragma unroll
  for (int child = 0; child < kBrood; ++child) {
    scores[child][thread_index()] = has_cell ? greater(others, earned(children[child])) : 0;
  }
  __syncthreads();

  int32_t sum = 0;
  for (int i = lane_index(); i < kBlock; i += kWarp) sum += scores[warp_index()][i];
  sum = warp_sum(sum);
  if (lane_index() == 0) atomicAdd(&brood.sums[warp_index()], sum);
}

Cloud upload_cloud(Queue& queue, const WeightedSizes& cells) {
  std::vector<float> columns = cells.w;
  columns.insert(columns.end(), cells.h.begin(), cells.h.end());
  columns.insert(columns.end(), cells.weight.begin(), cells.weight.end());
  const float* data = queue.upload(std::move(columns));
  return {data, data + cells.count(), data + 2 * cells.count(), cells.count()};
}

}  // namespace

void evolve(std::vector<Start>& starts, const EvolutionRules& rules) {
  Queue queue(current_context());
  const auto count = static_cast<int>(starts.size());
  std::vector<Gene> genes;
  int64_t scratch_size = 0;
  int most_anchors = 0;
  for (const Start& start : starts) {
    const int anchors = static_cast<int>(start.genes.size());
    genes.insert(genes.end(), start.genes.begin(), start.genes.end());
    scratch_size += (anchors + int64_t{1}) * start.cells->count();
    most_anchors = std::max(most_anchors, anchors);
  }
  Gene* const device_genes = queue.upload(genes);
  Brood* const broods = queue.zeros<Brood>(3 * count);
  int32_t* const device_fitness = queue.scratch<int32_t>(count);

  std::map<const WeightedSizes*, Cloud> clouds;
  std::vector<Task> tasks;
  std::vector<Share> shares;
  Gene* own_genes = device_genes;
  int32_t* scratch = queue.scratch<int32_t>(scratch_size);
  for (int i = 0; i < count; ++i) {
    const Start& start = starts[i];
    if (!clouds.count(start.cells)) clouds[start.cells] = upload_cloud(queue, *start.cells);
    const int anchors = static_cast<int>(start.genes.size()), cells = start.cells->count();
    tasks.push_back({clouds[start.cells], start.key, anchors, own_genes, scratch, scratch + cells,
                     broods + 3 * i, device_fitness + i});
    for (int first = 0; first < cells; first += kBlock) shares.push_back({i, first});
    own_genes += anchors;
    scratch += (anchors + int64_t{1}) * cells;
  }

  const Task* device_tasks = queue.upload(tasks);
  const Share* device_shares = queue.upload(shares);
  for (int step = 0; step <= rules.generations * most_anchors; ++step) {
    poll_interrupt();
    queue.launch(take_step, static_cast<int64_t>(shares.size()), kBlock, device_tasks,
                 device_shares, rules, step);
  }

  genes = queue.download(device_genes, static_cast<int64_t>(genes.size()));
  const std::vector<int32_t> fitness = queue.download(device_fitness, count);
  for (int i = 0; i < count; ++i) {
    std::copy_n(genes.begin() + (tasks[i].genes - device_genes), tasks[i].anchors,
                starts[i].genes.begin());
    starts[i].fitness = fitness[i];
  }
}

}  // namespace lagfast
