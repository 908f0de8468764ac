// Which layers a box belongs to, and which cell of the summary it falls in.
#pragma once

#include "formulas/rotated_ratio.h"

namespace lagfast {

constexpr int kMaxLayers = 8;
constexpr int kMaxPerLayer = 64;
constexpr int kMaxAnchors = kMaxLayers * kMaxPerLayer;

struct Layering {
  int layers;
  float squared_diagonals[kMaxLayers];  // each layer's default diagonal, ascending
};

// The default diagonals cut the boxes into bands: 2j lies below diagonal j, and 2j + 1 exactly on
// it. A box's band is the sum of this over all diagonals.
LAGFAST_FORMULA int bands_passed(Size box, float squared_border) {
  const float squared = squared_diagonal(box);
  return (squared >= squared_border) + (squared > squared_border);
}

LAGFAST_FORMULA int band_of(Size box, const Layering& layering) {
  int band = 0;
  for (int j = 0; j < layering.layers; ++j) {
    band += bands_passed(box, layering.squared_diagonals[j]);
  }
  return band;
}

LAGFAST_FORMULA bool layer_holds(int layer, int band) {
  return (band >= 2 * layer) & (band <= 2 * layer + 2);
}

// A positive float's bits are its logarithm, linear within each octave. So their top bits index a
// log-spaced grid, and their mean over a cell is the mean of its values.
constexpr int kMantissaBits = 23;
constexpr int kMaxGridBits = 11;

struct SizeGrid {
  int bits;       // 2^bits cells to an octave, up to kMaxGridBits
  bool by_ratio;  // place each box at (w/h, 1)
};

constexpr SizeGrid kUsualGrid{5, false};

struct SizePoint {
  uint32_t w, h;
};

LAGFAST_FORMULA SizePoint size_point(Size box, SizeGrid grid) {
  const float w = greater(box.w, kMinSide), h = greater(box.h, kMinSide);
  return {bit_cast<uint32_t>(grid.by_ratio ? w / h : w),
          bit_cast<uint32_t>(grid.by_ratio ? 1.0f : h)};
}

// Never 0, which marks a free slot or a box with no area.
LAGFAST_FORMULA uint64_t cell_key(SizePoint point, int band, SizeGrid grid) {
  const int shift = kMantissaBits - grid.bits;
  return static_cast<uint64_t>(band) << 48 | static_cast<uint64_t>(point.w >> shift) << 24 |
         point.h >> shift;
}

// The least point of a cell.
LAGFAST_FORMULA SizePoint corner_of_key(uint64_t key, SizeGrid grid) {
  const int shift = kMantissaBits - grid.bits;
  return {static_cast<uint32_t>(key >> 24 & 0xFFFFFF) << shift,
          static_cast<uint32_t>(key & 0xFFFFFF) << shift};
}

LAGFAST_FORMULA int band_of_key(uint64_t key) { return static_cast<int>(key >> 48); }

// Where a hash table of 2^table_bits cells first looks for a key.
LAGFAST_FORMULA uint64_t home_slot(uint64_t key, int table_bits) {
  return key * 0x9E3779B97F4A7C15u >> (64 - table_bits);
}

}  // namespace lagfast
