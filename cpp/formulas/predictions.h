// A network's output, raw or decoded and in any layout and type, and how one value of it is read.
#pragma once

#include "formulas/activation.h"
#include "formulas/match.h"
#include "lagfast/types.h"

namespace lagfast {

// Some channels of one array. Steps count elements, and one of the last two is 1.
struct View {
  const void* data;
  int64_t image_step, anchor_step;
  int cell_step, channel_step;
  float scale, zero_point;  // of integers
  DataType type;
};

// One grid of a raw head, or all rows of a decoded tensor. Its rows run over anchor, y and x.
struct Level {
  View boxes, objectness, classes, extras;  // the angle follows the extras
  int first_row;                            // its place among one image's rows
  int anchors, first_anchor;                // 1 and 0 if it has none
  int cells, grid_width;
  float stride, scale_xy;
};

// What the box channels hold.
enum class Coding : uint8_t {
  centres,      // decoded: centre and size
  detections,   // decoded and suppressed: the objectness is the score, and one channel the class
  squared,      // YOLOv5
  exponential,  // YOLOv3 and v4
  offsets,      // YOLOX
  distances,    // YOLOv8 and later: from the cell's centre to each side
};

// What the extra channels hold.
enum class Extras : uint8_t {
  weighed,         // anything: they pass through, times the objectness
  keypoints,       // in input pixels
  yolov8_offsets,  // keypoints, in half strides from their cell's corner
  yolo26_offsets,  // keypoints, in strides from their cell's centre
};

// How suppression compares two rotated boxes.
enum class Overlap : uint8_t { iou, prob_iou };

struct RowFormat {
  int classes, extras;
  int bins;            // for each distance
  int keypoint_width;  // 2, or 3 with a visibility
  Coding coding;
  Extras kind_of_extras;
  Overlap overlap;
  bool has_objectness;
  bool has_class_sum;  // as Rockchip adds it. It is the level's `objectness`, and is only checked.
  bool ignores_class;  // YOLOv7 with one class: the score is objectness alone
  // Where the sigmoid is still to be applied. `logits` is for the objectness and the classes.
  bool logits, box_logits, angle_logit, visibility_logit;
  bool rotated;         // there is an angle
  bool squashed_angle;  // it is a share of a half turn, and not radians
  bool angle_last;      // a detection ends with radians, and has no degrees after its size
  bool is_drop_in;      // a training calls it, so an output of NaN is no error
};

struct Selection {
  float confidence;  // objectness and score must both be above it
  bool multi_label, agnostic;
  int max_detections;
  double iou_threshold;
  const uint32_t* wanted;  // a bit for each class, or null for all classes
  int wanted_words;
};

struct Predictions {
  const Level* levels;
  const Size* anchors;
  int level_count;
  int images, rows;  // rows of each image
  RowFormat format;
  Selection selection;
};

struct Row {
  const Level* level;
  int image, anchor, cell;
};

LAGFAST_FORMULA size_t bytes_of(DataType type) {
  return type == DataType::float32 ? 4 : type == DataType::int8 || type == DataType::uint8 ? 1 : 2;
}

LAGFAST_FORMULA bool is_raw(RowFormat format) { return format.coding > Coding::detections; }
LAGFAST_FORMULA int rows_of(const Level& level) { return level.anchors * level.cells; }

LAGFAST_FORMULA Row row_at(const Predictions& predictions, int image, int index) {
  const Level* level = predictions.levels;
  while (index >= level->first_row + rows_of(*level)) ++level;
  index -= level->first_row;
  return {level, image, index / level->cells, index % level->cells};
}

LAGFAST_FORMULA int index_of(Row row) {
  return row.level->first_row + row.anchor * row.level->cells + row.cell;
}

LAGFAST_FORMULA int64_t offset_of(const View& view, Row row) {
  return row.image * view.image_step + row.anchor * view.anchor_step +
         int64_t{row.cell} * view.cell_step;
}

LAGFAST_FORMULA float value_of(const View&, float stored) { return stored; }
LAGFAST_FORMULA float value_of(const View&, uint16_t half) { return to_float(half); }

template <class Integer>
LAGFAST_FORMULA float value_of(const View& view, Integer stored) {
  return (static_cast<float>(stored) - view.zero_point) * view.scale;
}

// Calls visit(data), with the view's data as what it really is.
template <class Visit>
LAGFAST_FORMULA auto with_data(const View& view, const Visit& visit) {
  if (view.type == DataType::float32) return visit(static_cast<const float*>(view.data));
  if (view.type == DataType::float16) return visit(static_cast<const uint16_t*>(view.data));
  if (view.type == DataType::int8) return visit(static_cast<const int8_t*>(view.data));
  if (view.type == DataType::uint8) return visit(static_cast<const uint8_t*>(view.data));
  return visit(static_cast<const char16_t*>(view.data));  // since uint16_t stands for float16
}

LAGFAST_FORMULA float value_at(const View& view, int64_t offset) {
  return with_data(view, [&](auto* data) { return value_of(view, data[offset]); });
}

LAGFAST_FORMULA float stored(const View& view, Row row, int channel) {
  return value_at(view, offset_of(view, row) + int64_t{channel} * view.channel_step);
}

}  // namespace lagfast
