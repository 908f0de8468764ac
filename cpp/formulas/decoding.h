// How a row of predictions becomes a box and probabilities.
#pragma once

#include "formulas/predictions.h"
#include "formulas/quads.h"

namespace lagfast {

// Keeps a box's area finite, whatever its logits.
constexpr float kMaxDecodedSide = 1e18f;
constexpr int kMaxBins = 64;

// In input pixels. The angle is in radians, clockwise on the screen.
struct Pose {
  float x, y, w, h, angle;
};

// A decoded row is a box, perhaps objectness, the classes, the extras and perhaps the angle.
LAGFAST_FORMULA int first_class(RowFormat format) { return 4 + format.has_objectness; }
LAGFAST_FORMULA int first_extra(RowFormat format) { return first_class(format) + format.classes; }
LAGFAST_FORMULA int channels(RowFormat format) {
  return first_extra(format) + format.extras + format.rotated;
}

LAGFAST_FORMULA bool has_anchors(RowFormat format) {
  return format.coding == Coding::squared || format.coding == Coding::exponential;
}

LAGFAST_FORMULA float squashed(bool is_logit, float value) {
  return is_logit ? sigmoid(value) : value;
}

LAGFAST_FORMULA float objectness_of(RowFormat format, Row row) {
  return format.has_objectness ? squashed(format.logits, stored(row.level->objectness, row, 0))
                               : 1.0f;
}

LAGFAST_FORMULA float angle_of(RowFormat format, Row row) {
  if (!format.rotated) return 0;
  const float value = stored(row.level->extras, row, format.extras);
  return format.squashed_angle ? (squashed(format.angle_logit, value) - 0.25f) * 3.14159265f
                               : value;
}

// All anchored styles are YOLOv4's formula for the centre, at some scale.
LAGFAST_FORMULA float anchored_centre(const Level& level, int cell, float share) {
  const float origin = static_cast<float>(cell) - (level.scale_xy - 1) * 0.5f;
  return (level.scale_xy * share + origin) * level.stride;
}

// `shares` are the box's four channels after their sigmoid.
LAGFAST_FORMULA Pose anchored_pose(RowFormat format, Row row, int x, int y, Size anchor,
                                   const float* shares) {
  const auto side = [&](int channel, float of_anchor) {
    const float scale = format.coding == Coding::exponential
                            ? exponential(stored(row.level->boxes, row, channel))
                            : 4 * shares[channel] * shares[channel];
    return lesser(scale * of_anchor, +kMaxDecodedSide);
  };
  return {anchored_centre(*row.level, x, shares[0]), anchored_centre(*row.level, y, shares[1]),
          side(2, anchor.w), side(3, anchor.h), 0};
}

// The mean of 0, 1, 2 and so on, under the softmax of one side's bins.
LAGFAST_FORMULA float distance_of(Row row, int side, int bins) {
  const View& view = row.level->boxes;
  if (bins == 1) return stored(view, row, side);
  // In groups of a fixed size, which a GPU keeps in registers. Most models have just one.
  constexpr int kGroup = 16;
  float peak = -INFINITY, total = 0, moment = 0;
  for (int i = kGroup; i < bins; ++i) peak = greater(peak, stored(view, row, side * bins + i));
  const int64_t step = view.channel_step, first = offset_of(view, row) + side * bins * step;
  for (int base = 0; base < bins; base += kGroup) {
    float weights[kGroup];
    with_data(view, [&](auto* data) {
      for (int i = 0; i < kGroup; ++i) {
        weights[i] = value_of(view, data[first + lesser(base + i, bins - 1) * step]);
      }
    });
    for (int i = 0; i < kGroup; ++i) peak = greater(peak, weights[i]);
    LAGFAST_KEEP_LOOP
    for (int i = 0; i < kGroup; ++i) {
      const float weight =
          exponential(weights[i] == peak ? 0.0f : weights[i] - peak);  // if infinite
      weights[i] = base + i < bins ? weight : 0.0f;
    }
    for (int i = 0; i < kGroup; ++i) {
      total += weights[i];
      moment += weights[i] * static_cast<float>(base + i);
    }
  }
  return moment / total;
}

// `sides` are the distances to the left, top, right and bottom.
LAGFAST_FORMULA Pose pose_from_distances(RowFormat format, Row row, const float* sides) {
  const auto x = static_cast<float>(row.cell % row.level->grid_width);
  const auto y = static_cast<float>(row.cell / row.level->grid_width);
  const float stride = row.level->stride, angle = angle_of(format, row);
  float dx = (sides[2] - sides[0]) / 2, dy = (sides[3] - sides[1]) / 2;
  if (format.rotated) {
    const Direction along = direction_of(angle * kDegreesInARadian);
    const float cos = static_cast<float>(along.cos), sin = static_cast<float>(along.sin);
    const float turned_dx = dx * cos - dy * sin;
    dy = dx * sin + dy * cos;
    dx = turned_dx;
  }
  return {(x + 0.5f + dx) * stride, (y + 0.5f + dy) * stride, (sides[0] + sides[2]) * stride,
          (sides[1] + sides[3]) * stride, angle};
}

// For every coding but distances.
LAGFAST_FORMULA Pose pose_from_channels(const Predictions& predictions, Row row) {
  const RowFormat format = predictions.format;
  const Level& level = *row.level;
  float box[4];
  const int x = row.cell % level.grid_width, y = row.cell / level.grid_width;
  const float left = static_cast<float>(x), top = static_cast<float>(y);
  for (int channel = 0; channel < 4; ++channel) box[channel] = stored(level.boxes, row, channel);
  if (!is_raw(format)) return {box[0], box[1], box[2], box[3], angle_of(format, row)};
  if (format.coding == Coding::offsets) {
    return {(box[0] + left) * level.stride, (box[1] + top) * level.stride,
            lesser(exponential(box[2]) * level.stride, +kMaxDecodedSide),
            lesser(exponential(box[3]) * level.stride, +kMaxDecodedSide), 0};
  }
  for (int channel = 0; channel < 4; ++channel)
    box[channel] = squashed(format.box_logits, box[channel]);
  return anchored_pose(format, row, x, y, predictions.anchors[level.first_anchor + row.anchor],
                       box);
}

LAGFAST_FORMULA Pose pose_of(const Predictions& predictions, Row row) {
  const RowFormat format = predictions.format;
  if (format.coding != Coding::distances) return pose_from_channels(predictions, row);
  float sides[4];
  LAGFAST_KEEP_LOOP
  for (int side = 0; side < 4; ++side) sides[side] = distance_of(row, side, format.bins);
  return pose_from_distances(format, row, sides);
}

// One of a row's keypoints' numbers: x and y in input pixels, or a visibility from 0 to 1.
LAGFAST_FORMULA float keypoint_value(RowFormat format, Row row, int channel) {
  const float value = stored(row.level->extras, row, channel);
  const int axis = channel % format.keypoint_width, across = row.level->grid_width;
  if (axis == 2) return squashed(format.visibility_logit, value);
  if (format.kind_of_extras == Extras::keypoints) return value;
  const auto cell = static_cast<float>(axis == 0 ? row.cell % across : row.cell / across);
  const float offset = format.kind_of_extras == Extras::yolov8_offsets ? 2 * value : value + 0.5f;
  return (offset + cell) * row.level->stride;
}

// One channel of the decoded row.
LAGFAST_FORMULA float decoded(const Predictions& predictions, Row row, int channel) {
  const RowFormat format = predictions.format;
  if (channel < 4) {
    const Pose pose = pose_of(predictions, row);
    return channel == 0 ? pose.x : channel == 1 ? pose.y : channel == 2 ? pose.w : pose.h;
  }
  if (channel < first_class(format)) return objectness_of(format, row);
  if (channel < first_extra(format)) {
    return squashed(format.logits, stored(row.level->classes, row, channel - first_class(format)));
  }
  const int extra = channel - first_extra(format);
  return extra < format.extras ? stored(row.level->extras, row, extra) : angle_of(format, row);
}

}  // namespace lagfast
