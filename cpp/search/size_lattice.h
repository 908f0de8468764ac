// A coarse logarithmic lattice of sizes, on which every place for an anchor can be tried at once.
#pragma once

#include <vector>

#include "formulas/layers.h"

namespace lagfast::lattice {

// Eight steps to an octave, from a quarter of a pixel up to 16,384 pixels.
constexpr SizeGrid kGrid{3, false};
constexpr int kShift = kMantissaBits - kGrid.bits;
constexpr int kFirstStep = 125 << kGrid.bits;
constexpr int kSteps = 16 << kGrid.bits;

inline int step_of(uint32_t side_bits) {
  return static_cast<int>(side_bits >> kShift) - kFirstStep;
}

inline float side_at(int step) {
  return bit_cast<float>(static_cast<uint32_t>(step + kFirstStep) << kShift);
}

// Whether an anchor's side matches every side from this step up to the next.
inline bool matches_step(float side, int step, float threshold) {
  return side * threshold < side_at(step) && side_at(step + 1) * threshold <= side;
}

// The steps of the anchors' sides that match all of one step.
struct Reach {
  int begin, end;
};

inline Reach reach_of(int step, float threshold) {
  Reach reach{0, 0};
  while (reach.begin < kSteps && !matches_step(side_at(reach.begin), step, threshold))
    ++reach.begin;
  reach.end = reach.begin;
  while (reach.end < kSteps && matches_step(side_at(reach.end), step, threshold)) ++reach.end;
  return reach;
}

// For each place, how many of the added boxes an anchor there would match.
class MatchCounts {
 public:
  void add(Reach w, Reach h, int64_t boxes) {
    at(w.begin, h.begin) += boxes;
    at(w.end, h.begin) -= boxes;
    at(w.begin, h.end) -= boxes;
    at(w.end, h.end) += boxes;
  }

  // Call this once, after the last `add`, which notes only a rectangle's corners.
  void total() {
    for (int h = 0; h < kSteps; ++h) {
      for (int w = 1; w < kSteps; ++w) at(w, h) += at(w - 1, h);
    }
    for (int h = 1; h < kSteps; ++h) {
      for (int w = 0; w < kSteps; ++w) at(w, h) += at(w, h - 1);
    }
  }

  int64_t& at(int w, int h) { return counts_[h * (kSteps + 1) + w]; }

 private:
  std::vector<int64_t> counts_ = std::vector<int64_t>((kSteps + 1) * (kSteps + 1));
};

}  // namespace lagfast::lattice
