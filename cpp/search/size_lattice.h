// A coarse logarithmic lattice of sizes, on which every place for an anchor can be tried at once.
#pragma once

#include <algorithm>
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

// Boxes that an anchor matches from any place in a rectangle of the lattice.
struct Catch {
  Reach w, h;
  int64_t boxes;
};

// Calls `visit(place, boxes)` wherever an anchor would match some boxes. Places count row by row.
template <class Visit>
void for_each_place(const std::vector<Catch>& catches, Visit visit) {
  Reach w{kSteps, 0}, h{kSteps, 0};
  for (const Catch& one : catches) {
    w = {std::min(w.begin, one.w.begin), std::max(w.end, one.w.end)};
    h = {std::min(h.begin, one.h.begin), std::max(h.end, one.h.end)};
  }
  if (w.begin >= w.end || h.begin >= h.end) return;

  // Each rectangle is noted at its corners, and running sums fill it in.
  const int width = w.end - w.begin + 1;
  std::vector<int64_t> corners(static_cast<size_t>(width) * (h.end - h.begin + 1)), columns(width);
  const auto corner = [&](int x, int y) -> int64_t& {
    return corners[(y - h.begin) * width + x - w.begin];
  };
  for (const Catch& one : catches) {
    corner(one.w.begin, one.h.begin) += one.boxes;
    corner(one.w.end, one.h.begin) -= one.boxes;
    corner(one.w.begin, one.h.end) -= one.boxes;
    corner(one.w.end, one.h.end) += one.boxes;
  }
  for (int y = h.begin; y < h.end; ++y) {
    int64_t boxes = 0;
    for (int x = w.begin; x < w.end; ++x) {
      boxes += columns[x - w.begin] += corner(x, y);
      if (boxes > 0) visit(y * kSteps + x, boxes);
    }
  }
}

inline Size size_at_place(int place) { return {side_at(place % kSteps), side_at(place / kSteps)}; }

}  // namespace lagfast::lattice
