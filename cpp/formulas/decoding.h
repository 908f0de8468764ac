// A network's output, raw or decoded and in any layout, and how a row of it becomes a box.
#pragma once

#include "formulas/activation.h"
#include "formulas/match.h"

namespace lagfast {

// Rows that share a layout: one anchor's grid in a raw head, or a whole decoded tensor.
struct Slab {
  const void* data;
  bool half;                                   // float16, or else float32
  int64_t image_step, row_step, channel_step;  // in elements; one of the last two is 1
  int first_row, rows;                         // its place among one image's rows
  int grid_width;                              // 0 if the rows are already decoded
  float stride, scale_xy;
  Size anchor;
};

// A row is a box, perhaps objectness, the classes, and then mask coefficients.
struct RowFormat {
  int classes, masks;
  bool has_objectness;
  bool exponential_size;  // YOLOv3 and v4, as against v5
  bool ignores_class;     // YOLOv7 with one class: the score is objectness alone
  bool rotated;           // the last channel is an angle, and boxes stay as centre and size
};

constexpr int kObjectness = 4;

// Keeps a box's area finite, whatever its logits.
constexpr float kMaxDecodedSide = 1e18f;

LAGFAST_FORMULA int first_class(RowFormat format) { return 4 + format.has_objectness; }
LAGFAST_FORMULA int first_mask(RowFormat format) { return first_class(format) + format.classes; }
LAGFAST_FORMULA int channels(RowFormat format) { return first_mask(format) + format.masks; }
LAGFAST_FORMULA bool is_raw(const Slab& slab) { return slab.grid_width > 0; }

LAGFAST_FORMULA int64_t row_offset(const Slab& slab, int64_t image, int row) {
  return image * slab.image_step + row * slab.row_step;
}

LAGFAST_FORMULA float stored(const Slab& slab, int64_t image, int row, int channel) {
  const int64_t at = row_offset(slab, image, row) + channel * slab.channel_step;
  return slab.half ? to_float(static_cast<const uint16_t*>(slab.data)[at])
                   : static_cast<const float*>(slab.data)[at];
}

LAGFAST_FORMULA const Slab& slab_of_row(const Slab* slabs, int image_row) {
  while (image_row >= slabs->first_row + slabs->rows) ++slabs;
  return *slabs;
}

// `squashed` is the logit's sigmoid.
LAGFAST_FORMULA float decode_centre(const Slab& slab, int cell, float squashed) {
  const float origin = static_cast<float>(cell) - (slab.scale_xy - 1) * 0.5f;
  return (slab.scale_xy * squashed + origin) * slab.stride;
}

LAGFAST_FORMULA float decode_side(RowFormat format, float anchor, float logit, float squashed) {
  const float scale = format.exponential_size ? exponential(logit) : 4 * squashed * squashed;
  return lesser(scale * anchor, kMaxDecodedSide);
}

LAGFAST_FORMULA float decoded(const Slab& slab, RowFormat format, int64_t image, int row,
                              int channel) {
  const float value = stored(slab, image, row, channel);
  if (!is_raw(slab) || channel >= first_mask(format)) return value;
  const float squashed = sigmoid(value);
  if (channel == 0) return decode_centre(slab, row % slab.grid_width, squashed);
  if (channel == 1) return decode_centre(slab, row / slab.grid_width, squashed);
  if (channel > 3) return squashed;
  return decode_side(format, channel == 2 ? slab.anchor.w : slab.anchor.h, value, squashed);
}

}  // namespace lagfast
