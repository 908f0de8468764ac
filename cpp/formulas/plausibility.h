// Values that an output cannot have if it is what was declared. Each is certain, so right input
// passes however odd it is. To cost next to nothing, only the detections and a few rows are read.
#pragma once

#include "formulas/candidates.h"

namespace lagfast {

// A dequantised probability can be a little outside 0 to 1.
constexpr float kHighestScore = 1.05f, kLowestScore = -0.05f;

constexpr int kProbes = 32;

// Most of an image is background, whose logits are negative. Heads in which all scores lie from 0
// to 1, and not only at the ends, have had their sigmoid.
enum Evidence : unsigned { kLikeProbability = 1, kLikeLogit = 2 };

LAGFAST_FORMULA bool may_have_had_sigmoid(const Predictions& predictions) {
  return predictions.format.logits && predictions.rows >= kProbes;
}

// Of a row of logits.
LAGFAST_FORMULA unsigned evidence_of(RowFormat format, Row row) {
  const View& view = format.has_objectness ? row.level->objectness : row.level->classes;
  const float highest = view.type >= DataType::int8 ? +kHighestScore : 1;
  unsigned evidence = 0;
  for (int channel = 0; channel < (format.has_objectness ? 1 : format.classes); ++channel) {
    const float value = stored(view, row, channel);
    if (value < 0 || value > highest) return kLikeLogit;
    if (value > 0 && value < 1) evidence = kLikeProbability;
  }
  return evidence;
}

// If an image has several, the first is reported.
enum class Fault {
  none,
  had_sigmoid,
  improbable_score,
  improbable_angle,
  negative_sum,
  negative_size,
  fractional_class,
  all_nan,
};

// A bit for each fault that was seen. That of all_nan says the opposite: a number was seen.
using Signs = unsigned;

LAGFAST_FORMULA Signs sign_of(Fault fault, bool is_seen) {
  return Signs{is_seen} << static_cast<int>(fault);
}

LAGFAST_FORMULA bool is_improbable(float value) {
  return is_finite(value) && (value < kLowestScore || value > kHighestScore);
}

// One of kProbes evenly spread rows. The image has a row.
LAGFAST_FORMULA Row probed_row(const Predictions& predictions, int image, int probe) {
  const int64_t index = int64_t{probe} * (predictions.rows - 1) / (kProbes - 1);
  return row_at(predictions, image, static_cast<int>(index));
}

LAGFAST_FORMULA Signs signs_in(const Predictions& predictions, int image, int probe) {
  if (predictions.rows == 0) return 0;
  const RowFormat format = predictions.format;
  const Row row = probed_row(predictions, image, probe);
  const Level& level = *row.level;
  const float last = stored(level.classes, row, format.classes - 1);
  const bool is_exact = level.classes.type < DataType::int8;
  Signs signs = sign_of(Fault::all_nan, last == last);
  if (format.coding == Coding::detections) {
    // An export keeps a few hundred, and quantising may have left their classes inexact.
    const bool must_be_whole = is_exact && predictions.rows > 1000 && !format.is_drop_in;
    return signs | sign_of(Fault::fractional_class, must_be_whole && floorf(last) < last);
  }
  signs |= sign_of(Fault::improbable_score, !format.logits && is_improbable(last));
  if (format.rotated && format.squashed_angle && !format.angle_logit) {
    signs |= sign_of(Fault::improbable_angle, is_improbable(stored(level.extras, row, 0)));
  }
  if (format.has_class_sum) {
    signs |= sign_of(Fault::negative_sum, stored(level.objectness, row, 0) < kLowestScore);
  }
  if (format.coding == Coding::centres && format.has_objectness && is_exact) {
    const float side = lesser(stored(level.boxes, row, 2), stored(level.boxes, row, 3));
    signs |= sign_of(Fault::negative_size, side < kLowestScore && is_finite(side));
  }
  return signs;
}

LAGFAST_FORMULA Signs signs_in_detection(RowFormat format, const float* detection) {
  return sign_of(Fault::improbable_score, detection[score_column(format)] > kHighestScore) |
         sign_of(Fault::all_nan, true);
}

LAGFAST_FORMULA Fault fault_of(const Predictions& predictions, Signs signs) {
  const bool needs_a_number = predictions.rows > 0 && !predictions.format.is_drop_in;
  for (int fault = 1; fault < static_cast<int>(Fault::all_nan); ++fault) {
    if (signs >> fault & 1) return static_cast<Fault>(fault);
  }
  return needs_a_number && !(signs & sign_of(Fault::all_nan, true)) ? Fault::all_nan : Fault::none;
}

}  // namespace lagfast
