// Which rows and classes go on to suppression, and what is written for those that survive it.
#pragma once

#include "formulas/decoding.h"
#include "formulas/shapes.h"

namespace lagfast {

struct Candidate {
  uint32_t key;  // of its score; or 0 for rows that are only filtered, and so keep their order
  int row;       // among the image's rows
  int label;
};

// A stored class value must be above this to give a score above the confidence.
LAGFAST_FORMULA float class_floor(bool logits, float confidence, float objectness) {
  const float probability = lesser(confidence / objectness, 1.0f);
  return logits ? logit_floor(probability) : probability * 0.999f - 1e-37f;
}

LAGFAST_FORMULA float class_score(RowFormat format, float value, float objectness) {
  return squashed(format.logits, value) * objectness;
}

// Follows one row through its classes, in ascending order.
struct RowScan {
  float best_score;
  int best_label;
};

LAGFAST_FORMULA RowScan start_scan(Selection selection) { return {selection.confidence, -1}; }

LAGFAST_FORMULA bool is_wanted(Selection selection, int label) {
  if (label < 0 || !selection.wanted) return label >= 0;
  return label / 32 < selection.wanted_words && (selection.wanted[label / 32] >> label % 32 & 1);
}

// Whether this class is a candidate at once. Without multi_label, only the scan's end tells.
LAGFAST_FORMULA bool scan_class(RowScan& scan, Selection selection, int label, float score) {
  if (!(score > scan.best_score && is_finite(score))) return false;
  if (selection.multi_label) return is_wanted(selection, label);
  scan = {score, label};
  return false;
}

// The class of a row that is already a detection. Quantising leaves it only near a whole number.
LAGFAST_FORMULA float stated_class(Row row) {
  const float value = stored(row.level->classes, row, 0);
  return row.level->classes.type >= DataType::int8 ? floorf(value + 0.5f) : value;
}

LAGFAST_FORMULA bool has_class_scores(RowFormat format) {
  return format.coding != Coding::detections && !format.ignores_class;
}

// Calls emit(candidate) if a row whose score is its objectness, which has passed, is a candidate.
template <class Emit>
LAGFAST_FORMULA void offer_by_objectness(RowFormat format, Selection selection, Row row,
                                         float objectness, const Emit& emit) {
  if (format.ignores_class) {
    if (!is_finite(objectness) || !is_wanted(selection, 0)) return;
    return emit(Candidate{descending_key(objectness), index_of(row), 0});
  }
  const float label = stated_class(row);
  const bool is_whole = label >= 0 && label < 1e9f && label == floorf(label);
  if (!selection.wanted || (is_whole && is_wanted(selection, static_cast<int>(label)))) {
    emit(Candidate{0, index_of(row), 0});
  }
}

// Calls emit(candidate) for each of one row's, by rising class.
template <class Emit>
LAGFAST_FORMULA void for_each_candidate(RowFormat format, Selection selection, Row row,
                                        const Emit& emit) {
  const float objectness = objectness_of(format, row);
  if (!(objectness > selection.confidence)) return;
  if (!has_class_scores(format))
    return offer_by_objectness(format, selection, row, objectness, emit);

  const float floor = class_floor(format.logits, selection.confidence, objectness);
  const View view = row.level->classes;
  const int64_t first = offset_of(view, row), step = view.channel_step;
  RowScan scan = start_scan(selection);
  // In groups, so that a GPU has several loads in flight.
  constexpr int kGroup = 8;
  for (int base = 0; base < format.classes; base += kGroup) {
    float values[kGroup];
    with_data(view, [&](auto* data) {
      for (int i = 0; i < kGroup; ++i) {
        values[i] = value_of(view, data[first + lesser(base + i, format.classes - 1) * step]);
      }
    });
    for (int i = 0; i < kGroup && base + i < format.classes; ++i) {
      if (!(values[i] > floor)) continue;
      const float score = class_score(format, values[i], objectness);
      if (scan_class(scan, selection, base + i, score)) {
        emit(Candidate{descending_key(score), index_of(row), base + i});
      }
    }
  }
  if (is_wanted(selection, scan.best_label)) {
    emit(Candidate{descending_key(scan.best_score), index_of(row), scan.best_label});
  }
}

LAGFAST_FORMULA Box<float> corners_of(Pose pose) {
  return {pose.x - pose.w / 2, pose.y - pose.h / 2, pose.x + pose.w / 2, pose.y + pose.h / 2};
}

// As BoxFormat::cxcywhr has the angle.
LAGFAST_FORMULA float degrees_of(Pose pose) {
  return static_cast<float>(0 - pose.angle * kDegreesInARadian);
}

// `deviations` is for a Gaussian's bounds.
LAGFAST_FORMULA void make_shape(Pose pose, double, Box<float>& shape) { shape = corners_of(pose); }

LAGFAST_FORMULA void make_shape(Pose pose, double, Quad& shape) {
  const float row[] = {pose.x, pose.y, pose.w, pose.h, degrees_of(pose)};
  shape = quad_of(row, BoxFormat::cxcywhr);
}

LAGFAST_FORMULA void make_shape(Pose pose, double deviations, Gaussian& shape) {
  shape = gaussian_of(pose.x, pose.y, pose.w, pose.h, pose.angle, deviations);
}

LAGFAST_FORMULA int detection_columns(RowFormat format) {
  return 6 + format.extras + format.rotated;
}

LAGFAST_FORMULA int score_column(RowFormat format) {
  return format.rotated && !format.angle_last ? 5 : 4;
}

// The box, score, class, and the extras.
LAGFAST_FORMULA void write_detection(RowFormat format, Row row, Pose pose, Candidate candidate,
                                     float* out) {
  const bool is_final = format.coding == Coding::detections;
  const Box<float> box =
      format.rotated || is_final ? Box<float>{pose.x, pose.y, pose.w, pose.h} : corners_of(pose);
  out[0] = box.x1;
  out[1] = box.y1;
  out[2] = box.x2;
  out[3] = box.y2;
  if (format.rotated && format.angle_last) out[6 + format.extras] = pose.angle;
  if (format.rotated && !format.angle_last) out[4] = degrees_of(pose);

  out += score_column(format);
  const float objectness = objectness_of(format, row);
  out[0] = is_final ? objectness : score_of_key(candidate.key);
  out[1] = is_final ? stated_class(row) : static_cast<float>(candidate.label);
  for (int extra = 0; extra < format.extras; ++extra) {
    out[2 + extra] = format.kind_of_extras == Extras::weighed
                         ? stored(row.level->extras, row, extra) * (is_final ? 1 : objectness)
                         : keypoint_value(format, row, extra);
  }
}

}  // namespace lagfast
