// The inner loops of the search. anchors.cpp is compiled once for each SIMD level.
#pragma once

#include "cpu/leaves/size_tile.h"
#include "formulas/evolution.h"
#include "ops/summary.h"

namespace lagfast {

// The cells of the usual grid that nearly all boxes fall in, from 1/4 to 1,024 pixels, as a plain
// array. Each is one word: a count, and the sums of its boxes' offsets from its corner.
namespace window {
constexpr int kShift = kMantissaBits - kUsualGrid.bits;
constexpr uint32_t kOffsetMask = (1u << kShift) - 1;
constexpr uint32_t kFirstCell = (127 - 2) << kUsualGrid.bits, kSide = 12 << kUsualGrid.bits;
constexpr uint32_t kOutside = kSide * kSide;
constexpr int kSumBits = 27;
constexpr uint64_t kFull = uint64_t{1} << 63;  // a count of 512, beyond which a sum could overflow
}  // namespace window

struct AnchorLeaves {
  // Rows are counted from `boxes`.
  Census (*census)(const Size* boxes, int count);
  // For at most kTile boxes. A box with no area gets key 0.
  void (*locate)(const Size* boxes, int count, const Layering& layering, SizeGrid grid,
                 SizePoint* points, uint64_t* keys);
  // For at most kTile boxes: each one's slot in the window, and the word to add there. A box whose
  // band may not be that of its cell's corner counts as outside.
  void (*pack)(const Size* boxes, int count, const Layering& layering, uint32_t* slots,
               uint64_t* entries);
  // Returns the start's final fitness.
  int32_t (*evolve)(const Cloud& cloud, uint64_t key, const EvolutionRules& rules, Gene* genes,
                    int anchors, int32_t* scratch /* (anchors + 2, cloud.count) */);
};

}  // namespace lagfast
