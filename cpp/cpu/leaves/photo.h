// The inner loops of letterboxing and of masks. photo.cpp is compiled for each SIMD level.
#pragma once

#include "formulas/predictions.h"

namespace lagfast {

// A loop may read and write so many elements past a line's end, which spares it a slow remainder.
constexpr int kOverrun = 64;

// The most pixels that one call resizes.
constexpr int kPixelTile = 256;

// Where some pixels of a line of the input come from. Each lies between four of the photo.
struct PixelSources {
  const uint8_t *upper, *lower;  // two lines, from which eight bytes may be read at any offset
  float down;                    // the lower line's weight
  const uint32_t* offsets;       // (count,), in bytes, of the left pixel
  const float* across;           // (count,), the right pixel's weight
  int count;
};

// A place between one of a mask's cells and the next.
struct Knot {
  int cell;
  float weight;  // of the next cell
  int end;       // of the pixels that lie between this knot and the next
};

// One axis of a mask. Its logits are linear from knot to knot.
struct MaskAxis {
  int pixels;
  int first_cell, cells;
  const Knot* knots;
  const float* weights;  // (pixels + kOverrun,), of the next knot
};

struct PhotoLeaves {
  // `channels` is where the photo's first, second and third go, and `step` is 1 or 3.
  void (*resize_to_floats)(const PixelSources& sources, float* const* channels, int step);
  void (*resize_to_bytes)(const PixelSources& sources, uint8_t* const* channels, int step);
  // `view` is of one image's prototypes, in rows of `grid_width` cells.
  void (*draw_mask)(const View& view, int64_t grid_width, const float* coefficients, int count,
                    const MaskAxis& x, const MaskAxis& y, float* work /* (mask_work(x, y),) */,
                    uint8_t* pixels /* (y.pixels * x.pixels + kOverrun,) */, bool& is_empty);
};

LAGFAST_FORMULA size_t mask_work(const MaskAxis& x, const MaskAxis& y) {
  return 3 * (size_t{kOverrun} + x.pixels) + (size_t{2} + y.cells) * (x.cells + 1);
}

}  // namespace lagfast
