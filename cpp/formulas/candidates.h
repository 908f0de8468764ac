// Which rows and classes go on to suppression, and what is written for those that survive it.
#pragma once

#include "formulas/decoding.h"
#include "formulas/shapes.h"

namespace lagfast {

struct Selection {
  float confidence;
  bool multi_label;
  const uint8_t* wanted;  // (classes,), or null for all
};

struct Candidate {
  uint32_t key;  // of its score
  int row;       // among the image's rows
  int label;
};

LAGFAST_FORMULA float objectness_of(const Slab& slab, RowFormat format, int64_t image, int row) {
  return format.has_objectness ? decoded(slab, format, image, row, kObjectness) : 1.0f;
}

LAGFAST_FORMULA Box<float> box_of(const Slab& slab, RowFormat format, int64_t image, int row) {
  const float x = decoded(slab, format, image, row, 0), y = decoded(slab, format, image, row, 1);
  const float w = decoded(slab, format, image, row, 2), h = decoded(slab, format, image, row, 3);
  return {x - w / 2, y - h / 2, x + w / 2, y + h / 2};
}

// `deviations` is for a Gaussian's bounds.
LAGFAST_FORMULA void read_shape(const Slab& slab, RowFormat format, int64_t image, int row, double,
                                Box<float>& shape) {
  shape = box_of(slab, format, image, row);
}

LAGFAST_FORMULA void read_shape(const Slab& slab, RowFormat format, int64_t image, int row,
                                double deviations, Gaussian& shape) {
  shape = gaussian_of(stored(slab, image, row, 0), stored(slab, image, row, 1),
                      stored(slab, image, row, 2), stored(slab, image, row, 3),
                      stored(slab, image, row, channels(format) - 1), deviations);
}

// A stored class value must be above this to give a score above the confidence.
LAGFAST_FORMULA float class_floor(bool raw, float confidence, float objectness) {
  const float probability = lesser(confidence / objectness, 1.0f);
  return raw ? logit_floor(probability) : probability * 0.999f - 1e-37f;
}

LAGFAST_FORMULA float class_score(bool raw, float value, float objectness) {
  return (raw ? sigmoid(value) : value) * objectness;
}

// Follows one row through its classes, in ascending order.
struct RowScan {
  float best_score;
  int best_label;
};

LAGFAST_FORMULA RowScan start_scan(Selection selection) { return {selection.confidence, -1}; }

LAGFAST_FORMULA bool is_wanted(Selection selection, int label) {
  return label >= 0 && (!selection.wanted || selection.wanted[label]);
}

// Whether this class is a candidate at once. Without multi_label, only the scan's end tells.
LAGFAST_FORMULA bool scan_class(RowScan& scan, Selection selection, int label, float score) {
  if (!(score > scan.best_score && is_finite(score))) return false;
  if (selection.multi_label) return is_wanted(selection, label);
  scan = {score, label};
  return false;
}

// The one candidate of a row whose score is its objectness, if it has one.
LAGFAST_FORMULA RowScan scan_without_classes(float objectness) {
  return {objectness, is_finite(objectness) ? 0 : -1};
}

// Logits of objectness are mostly negative. Heads in which they all lie from 0 to 1, and not only
// at the ends, have had their sigmoid.
enum Evidence : unsigned { kLikeProbability = 1, kLikeLogit = 2 };

LAGFAST_FORMULA unsigned evidence_of(float stored_objectness) {
  if (stored_objectness < 0 || stored_objectness > 1) return kLikeLogit;
  return stored_objectness > 0 && stored_objectness < 1 ? kLikeProbability : 0u;
}

constexpr int kDetectionColumns = 6;

// The box, score, class, and the mask coefficients times objectness.
LAGFAST_FORMULA void write_detection(const Slab* slabs, RowFormat format, int64_t image,
                                     Candidate candidate, float* out) {
  const Slab& slab = slab_of_row(slabs, candidate.row);
  const int row = candidate.row - slab.first_row;
  const Box<float> box = box_of(slab, format, image, row);
  const float corners[] = {box.x1, box.y1, box.x2, box.y2};
  for (int c = 0; c < 4; ++c) out[c] = format.rotated ? stored(slab, image, row, c) : corners[c];
  out[4] = score_of_key(candidate.key);
  out[5] = static_cast<float>(candidate.label);
  const float objectness = objectness_of(slab, format, image, row);
  for (int mask = 0; mask < format.masks; ++mask) {
    out[kDetectionColumns + mask] =
        stored(slab, image, row, first_mask(format) + mask) * objectness;
  }
}

}  // namespace lagfast
