#include "search/gene_pool.h"

#include <algorithm>

#include "search/starts.h"

namespace lagfast {
namespace {

constexpr size_t kEliteSize = 12;
constexpr float kSettledStep = 0.1f;

bool same_optimum(const Start& a, const Start& b) {
  return std::all_of(a.genes.begin(), a.genes.end(), [&](const Gene& mine) {
    return std::any_of(b.genes.begin(), b.genes.end(), [&](const Gene& theirs) {
      return size_iou(mine.size, theirs.size) > 0.92f;
    });
  });
}

std::vector<Gene> with_step(std::vector<Gene> genes, float step) {
  for (Gene& gene : genes) gene.step = step;
  return genes;
}

}  // namespace

void GenePool::explore(const WeightedSizes& cells, int count, std::vector<Start>& starts) {
  const int anchors = static_cast<int>(first_start_.size());
  const int elite = static_cast<int>(elite_.size());
  for (int i = 0; i < count; ++i) {
    Start start{&cells, next_key(), {}, 0};
    const uint64_t dice = ~start.key;
    const auto roll = [&](int die, int sides) { return random_below(derive(dice, die), sides); };
    if (elite == 0 || i < count / 4) {
      const bool first = elite == 0 && i == 0;
      for (const Size size : first ? first_start_ : scattered_start(cells, anchors, dice)) {
        start.genes.push_back({size, kWidestStep});
      }
    } else {
      start.genes = with_step(elite_[std::min(roll(0, elite), roll(1, elite))].genes, kSettledStep);
      // The moved anchor is changed last. So the others adapt first, or it would just move back.
      start.genes[roll(2, anchors)] = start.genes.back();
      start.genes.back() = {cells[roll(3, cells.count())], kWidestStep};
    }
    starts.push_back(std::move(start));
  }
}

void GenePool::cull(std::vector<Start>& starts, int count) {
  std::stable_sort(starts.begin(), starts.end(),
                   [](const Start& a, const Start& b) { return a.fitness > b.fitness; });
  std::vector<Start> hopeful;
  for (Start& start : starts) {
    const auto twin = [&](const Start& other) { return same_optimum(start, other); };
    if (static_cast<int>(hopeful.size()) == count ||
        std::any_of(hopeful.begin(), hopeful.end(), twin))
      continue;
    start.key = next_key();
    hopeful.push_back(std::move(start));
  }
  starts = std::move(hopeful);
}

void GenePool::promote(const WeightedSizes& cells, int count, float step,
                       std::vector<Start>& starts) {
  elite_.resize(std::min<size_t>(elite_.size(), count));
  for (const Start& start : elite_) {
    starts.push_back({&cells, next_key(), with_step(start.genes, step), 0});
  }
  elite_.clear();
}

void GenePool::admit(Start start) {
  const auto twin = [&](const Start& other) { return same_optimum(start, other); };
  const auto place = std::find_if(elite_.begin(), elite_.end(), [&](const Start& other) {
    return other.fitness < start.fitness;
  });
  if (std::any_of(elite_.begin(), place, twin)) return;
  const auto rank = place - elite_.begin();
  elite_.erase(std::remove_if(place, elite_.end(), twin), elite_.end());
  elite_.insert(elite_.begin() + rank, std::move(start));
  if (elite_.size() > kEliteSize) elite_.pop_back();
}

std::vector<Size> GenePool::best() const {
  if (elite_.empty()) return first_start_;
  std::vector<Size> sizes;
  for (const Gene& gene : elite_[0].genes) sizes.push_back(gene.size);
  return sizes;
}

}  // namespace lagfast
