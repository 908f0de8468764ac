// Hands out an image's candidates best first, and sorts no more of them than are asked for.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "formulas/candidates.h"
#include "support/radix_sort.h"
#include "support/scratch.h"

namespace lagfast::cpu {

class Ranking {
 public:
  explicit Ranking(const std::vector<std::vector<Candidate>>& parts) : parts_(parts) {
    for (const auto& part : parts_) left_ += part.size();
  }

  size_t left() const { return left_; }

  // At least `wanted` more, if there are that many.
  Scratch<Candidate> next(size_t wanted) {
    const auto [end_bin, count] = wanted < left_ ? bins_for(wanted) : std::pair(kBins, left_);
    Scratch<Candidate> taken(count + 1);
    size_t done = 0;
    for (const auto& part : parts_) {
      for (const Candidate& candidate : part) {
        taken[done] = candidate;
        done += bin_of(candidate) - next_bin_ < end_bin - next_bin_;
      }
    }
    taken.shrink_to(count);
    next_bin_ = end_bin;
    left_ -= count;
    radix_sort(taken, [](const Candidate& candidate) { return candidate.key; });
    order_ties(taken);
    return taken;
  }

 private:
  static constexpr uint32_t kBins = 2048;

  // Scores are positive, so a key's top bit is 0.
  static uint32_t bin_of(const Candidate& candidate) { return candidate.key >> 20; }

  // Where the bins end that hold so many, and how many they really hold.
  std::pair<uint32_t, size_t> bins_for(size_t wanted) const {
    std::array<uint32_t, kBins> counts{};
    for (const auto& part : parts_) {
      for (const Candidate& candidate : part) ++counts[bin_of(candidate)];
    }
    uint32_t bin = next_bin_;
    size_t total = 0;
    while (total < wanted) total += counts[bin++];
    return {bin, total};
  }

  static void order_ties(Scratch<Candidate>& sorted) {
    for (auto begin = sorted.begin(), end = begin; begin != sorted.end(); begin = end) {
      while (end != sorted.end() && end->key == begin->key) ++end;
      if (end - begin == 1) continue;
      std::sort(begin, end, [](const Candidate& a, const Candidate& b) {
        return std::tie(a.row, a.label) < std::tie(b.row, b.label);
      });
    }
  }

  const std::vector<std::vector<Candidate>>& parts_;
  size_t left_ = 0;
  uint32_t next_bin_ = 0;
};

}  // namespace lagfast::cpu
