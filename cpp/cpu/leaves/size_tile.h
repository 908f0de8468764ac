// Sizes as columns, which is how the inner loops want them.
#pragma once

#include "cpu/leaves/lanes.h"
#include "formulas/layers.h"

namespace lagfast {

// Boxes that are worked on together. Their fixed-point scores sum within 32 bits.
constexpr int kTile = 512;

struct SizeTile {
  alignas(64) float w[kTile], h[kTile];
};

LAGFAST_FORMULA void load(SizeTile& tile, const Size* boxes, int count) {
  for (int i = 0; i < count; ++i) {
    tile.w[i] = boxes[i].w;
    tile.h[i] = boxes[i].h;
  }
}

// The processor's own prefetching stops while a tile is worked on. So between its passes, each of
// these asks for one part of the next tile.
LAGFAST_FORMULA void prefetch_next(const Size* tile, int part, int parts) {
  constexpr int kLine = 64, kLines = sizeof(Size) * kTile / kLine;
  for (int line = part * kLines / parts; line < (part + 1) * kLines / parts; ++line) {
    prefetch(tile, (kLines + line) * kLine);
  }
}

LAGFAST_FORMULA void find_bands(const SizeTile& tile, int count, const Layering& layering,
                                int* __restrict bands) {
  for (int i = 0; i < count; ++i) bands[i] = 0;
  for (int j = 0; j < layering.layers; ++j) {
    const float border = layering.squared_diagonals[j];
    for (int i = 0; i < count; ++i) bands[i] += bands_passed({tile.w[i], tile.h[i]}, border);
  }
}

}  // namespace lagfast
