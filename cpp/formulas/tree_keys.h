// The order in which a tree packs boxes. It affects only speed.
#pragma once

#include "formulas/overlap.h"

namespace lagfast {

// A side's logarithm, from the bits of its float.
constexpr int32_t kLogsPerOctave = 256;

template <class T>
LAGFAST_FORMULA int32_t log_of_side(T side) {
  return bit_cast<int32_t>(static_cast<float>(clamped<T>(side, 1e-37f, 1e37f))) >> 15;
}

// Where a box goes in a tree. Sorting by group and then place puts like and near boxes together.
struct TreeKey {
  uint32_t group;  // 16 bits: its width and height, each to a factor of 8
  uint64_t place;
};

struct AxisKey {
  uint32_t group, step;
};

// Position is counted in fractions of the group's side, so a run of boxes is compact in their own
// terms: a column of long thin boxes is cut across, and a row of tall ones down.
template <class T>
LAGFAST_FORMULA AxisKey axis_key(T low, T high, int32_t typical_log) {
  constexpr int32_t kWidth = 3 * kLogsPerOctave, kTypicalGroup = 128, kStepsPerSide = 16;
  const int32_t group =
      (log_of_side(high - low) - typical_log + kWidth / 2 + kTypicalGroup * kWidth) / kWidth;
  const int32_t log = clamped(typical_log + (group - kTypicalGroup) * kWidth, 1 << 8, 254 << 8);
  const double steps = (0.5 * low + 0.5 * high) * kStepsPerSide / bit_cast<float>(log << 15);
  return {static_cast<uint32_t>(group),
          static_cast<uint32_t>(static_cast<int64_t>(clamped(steps, -1e18, 1e18)))};
}

// Interleaves the bits of two numbers, so that points close in the plane mostly sort close
// together.
LAGFAST_FORMULA uint64_t spread_bits(uint64_t bits) {
  bits = (bits | bits << 16) & 0x0000FFFF0000FFFFu;
  bits = (bits | bits << 8) & 0x00FF00FF00FF00FFu;
  bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0Fu;
  bits = (bits | bits << 2) & 0x3333333333333333u;
  return (bits | bits << 1) & 0x5555555555555555u;
}

LAGFAST_FORMULA uint64_t morton_code(uint32_t x, uint32_t y) {
  return spread_bits(x) << 1 | spread_bits(y);
}

// The typical sides fall in the middle of a group.
template <class T>
LAGFAST_FORMULA TreeKey tree_key(Box<T> box, int32_t typical_w_log, int32_t typical_h_log) {
  const AxisKey x = axis_key(box.x1, box.x2, typical_w_log),
                y = axis_key(box.y1, box.y2, typical_h_log);
  return {x.group << 8 | y.group, morton_code(x.step, y.step)};
}

}  // namespace lagfast
