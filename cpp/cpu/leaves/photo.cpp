// Plain loops that the compiler vectorises. No standard templates here: see formulas/portable.h.
#include "cpu/leaves/photo.h"

#include "cpu/leaves/lanes.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {
namespace {

LAGFAST_FORMULA float blend(float from, float to, float weight) {
  return from + (to - from) * weight;
}

LAGFAST_FORMULA void put(int grey, float& value) { value = static_cast<float>(grey) / 255; }
LAGFAST_FORMULA void put(int grey, uint8_t& value) { value = static_cast<uint8_t>(grey); }

// Pixels as words, so that the arithmetic on them runs as a vector.
struct Neighbours {
  alignas(64) uint32_t left[kPixelTile], right[kPixelTile];

  // One load takes a pixel and the next.
  Neighbours(const uint8_t* line, const uint32_t* offsets, int count) {
    alignas(64) uint64_t pairs[kPixelTile];
    for (int i = 0; i < count; ++i) memcpy(pairs + i, line + offsets[i], 8);
    for (int i = 0; i < count; ++i) {
      left[i] = static_cast<uint32_t>(pairs[i]);
      right[i] = static_cast<uint32_t>(pairs[i] >> 24);
    }
  }
};

LAGFAST_FORMULA float between(const Neighbours& pixels, int i, int channel, float weight) {
  const auto value = [&](uint32_t pixel) {
    return static_cast<float>(static_cast<int>(pixel >> 8 * channel & 255));
  };
  return blend(value(pixels.left[i]), value(pixels.right[i]), weight);
}

template <class Value>
void blend_lines(const PixelSources& sources, Value* __restrict first, Value* __restrict second,
                 Value* __restrict third) {
  const int count = sources.count;
  const float* const across = sources.across;
  const float down = sources.down;
  const Neighbours upper(sources.upper, sources.offsets, count);
  const auto write = [&](const auto& value_of_channel) {
    for (int i = 0; i < count; ++i) {
      put(static_cast<int>(value_of_channel(i, 0) + 0.5f), first[i]);
      put(static_cast<int>(value_of_channel(i, 1) + 0.5f), second[i]);
      put(static_cast<int>(value_of_channel(i, 2) + 0.5f), third[i]);
    }
  };
  if (down == 0) return write([&](int i, int c) { return between(upper, i, c, across[i]); });
  const Neighbours lower(sources.lower, sources.offsets, count);
  write([&](int i, int c) {
    return blend(between(upper, i, c, across[i]), between(lower, i, c, across[i]), down);
  });
}

template <class Value>
void resize(const PixelSources& sources, Value* const* channels, int step) {
  if (step == 1) return blend_lines(sources, channels[0], channels[1], channels[2]);
  const int count = sources.count;
  alignas(64) Value planes[3][kPixelTile];
  blend_lines(sources, planes[0], planes[1], planes[2]);
  const bool is_reversed = channels[2] < channels[0];
  const Value *red = planes[is_reversed ? 2 : 0], *blue = planes[is_reversed ? 0 : 2];
  Value* __restrict const pixels = channels[1] - 1;
  for (int i = 0; i < count; ++i) {
    pixels[3 * i] = red[i];
    pixels[3 * i + 1] = planes[1][i];
    pixels[3 * i + 2] = blue[i];
  }
}

// A mask's logits in some adjacent cells.
template <class Stored>
void weigh_cells(const View view, const Stored* cells, const float* coefficients, int count,
                 int length, float* __restrict logits) {
  if (view.cell_step == 1) {
    for (int i = 0; i < length; ++i) logits[i] = 0;
    for (int k = 0; k < count; ++k) {
      const Stored* plane = cells + int64_t{k} * view.channel_step;
      for (int i = 0; i < length; ++i) logits[i] += coefficients[k] * value_of(view, plane[i]);
    }
    return;
  }
  // A sum along the channels runs as a vector only if its order is spelt out.
  constexpr int kAtOnce = 32;
  for (int i = 0; i < length; ++i, cells += count) {
    float sum = 0;
    int k = 0;
    for (; k + kAtOnce <= count; k += kAtOnce) {
      alignas(64) float terms[kAtOnce];
      LAGFAST_KEEP_LOOP
      for (int n = 0; n < kAtOnce; ++n)
        terms[n] = coefficients[k + n] * value_of(view, cells[k + n]);
      LAGFAST_KEEP_LOOP
      for (int n = 0; n < 16; ++n) terms[n] += terms[n + 16];
      LAGFAST_KEEP_LOOP
      for (int n = 0; n < 8; ++n) terms[n] += terms[n + 8];
      LAGFAST_KEEP_LOOP
      for (int n = 0; n < 4; ++n) terms[n] += terms[n + 4];
      sum += (terms[0] + terms[2]) + (terms[1] + terms[3]);
    }
    for (; k < count; ++k) sum += coefficients[k] * value_of(view, cells[k]);
    logits[i] = sum;
  }
}

// From a row of cells to a line of pixels. Each run writes over the overrun of the one before.
void enlarge(const float* logits, const MaskAxis& x, float* __restrict line) {
  const auto at = [&](Knot knot) {
    return blend(logits[knot.cell], logits[knot.cell + 1], knot.weight);
  };
  const float* __restrict const weights = x.weights;
  float to = at(x.knots[0]);
  for (int k = 0, pixel = 0; pixel < x.pixels; pixel = x.knots[k++].end) {
    const float from = to;
    to = at(x.knots[k + 1]);
    for (int64_t i = pixel; i < x.knots[k].end; i += kLanes) {
      LAGFAST_KEEP_LOOP
      for (int lane = 0; lane < kLanes; ++lane) line[i + lane] = blend(from, to, weights[i + lane]);
    }
  }
}

void threshold(const float* from, const float* slopes, float weight, int count,
               uint8_t* __restrict pixels) {
  for (int64_t i = 0; i < count; i += kOverrun) {
    LAGFAST_KEEP_LOOP
    for (int lane = 0; lane < kOverrun; ++lane) {
      pixels[i + lane] = slopes[i + lane] * weight > -from[i + lane];
    }
  }
}

bool is_all_zero(const uint8_t* pixels, int count) {
  uint8_t any = 0;
  for (int i = 0; i < count; ++i) any |= pixels[i];
  return any == 0;
}

// Only the cells under the box are weighed, and each row of knots is enlarged once.
void draw_mask(const View& view, int64_t grid_width, const float* coefficients, int count,
               const MaskAxis& x, const MaskAxis& y, float* work, uint8_t* pixels, bool& is_empty) {
  const int64_t room = int64_t{x.pixels} + kOverrun, across = x.cells + 1;
  float *upper = work, *lower = work + room, *const slopes = work + 2 * room;
  // The logits have a spare column and a spare row, for the knots whose weight is 0.
  float *const at_knot = work + 3 * room, *const logits = at_knot + across;
  memset(work, 0, mask_work(x, y) * sizeof(float));
  with_data(view, [&](auto* data) {
    for (int row = 0; row < y.cells; ++row) {
      const int64_t cell = (y.first_cell + row) * grid_width + x.first_cell;
      weigh_cells(view, data + cell * view.cell_step, coefficients, count, x.cells,
                  logits + row * across);
    }
  });
  const auto enlarge_at = [&](Knot knot, float* line) {
    const float* const above = logits + knot.cell * across;
    for (int i = 0; i < across; ++i) at_knot[i] = blend(above[i], above[across + i], knot.weight);
    enlarge(at_knot, x, line);
  };

  is_empty = true;
  enlarge_at(y.knots[0], upper);
  for (int k = 0, line = 0; line < y.pixels; ++k) {
    enlarge_at(y.knots[k + 1], lower);
    for (int64_t i = 0; i < room; ++i) slopes[i] = lower[i] - upper[i];
    for (; line < y.knots[k].end; ++line, pixels += x.pixels) {
      threshold(upper, slopes, y.weights[line], x.pixels, pixels);
      is_empty = is_empty && is_all_zero(pixels, x.pixels);
    }
    float* const spent = upper;
    upper = lower;
    lower = spent;
  }
}

}  // namespace

extern const PhotoLeaves kPhotoLeaves{resize<float>, resize<uint8_t>, draw_mask};

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
