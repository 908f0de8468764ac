// How well an anchor fits a box, and how such scores are summed.
#pragma once

#include "formulas/portable.h"

namespace lagfast {

struct Size {
  float w, h;
};

// Sides stay in this range, so that areas and squared aspect ratios fit a float.
constexpr float kMinSide = 0x1p-20f;
constexpr float kMaxSide = 1e9f;

enum class Metric { iou, ratio };

struct Objective {
  Metric metric;
  float threshold;  // a match counts only above this
};

LAGFAST_FORMULA bool is_valid(Size box) {
  return (box.w >= 0) & (box.w <= kMaxSide) & (box.h >= 0) & (box.h <= kMaxSide);
}

LAGFAST_FORMULA bool has_area(Size box) { return (box.w > 0) & (box.h > 0); }

// A share of an image's side is at most 1, or a little more where a box crosses the edge.
constexpr float kNormalisedSide = 1.125f;

LAGFAST_FORMULA bool looks_normalised(Size box) {
  return has_area(box) & (greater(box.w, box.h) <= kNormalisedSide);
}

// A score before its division.
struct Fraction {
  float part, whole;
};

LAGFAST_FORMULA float quotient(Fraction score) { return score.part / score.whole; }

LAGFAST_FORMULA Fraction iou_fraction(Size box, Size anchor) {
  const float shared = lesser(box.w, anchor.w) * lesser(box.h, anchor.h);
  return {shared, box.w * box.h + anchor.w * anchor.h - shared};
}

LAGFAST_FORMULA Fraction side_fraction(float one, float other) {
  return {lesser(one, other), greater(one, other)};
}

LAGFAST_FORMULA float size_iou(Size box, Size anchor) {
  return quotient(iou_fraction(box, anchor));
}

// True divisions: with reciprocals, a box of exactly four times the anchor could pass 0.25.
LAGFAST_FORMULA float size_ratio(Size box, Size anchor) {
  return lesser(quotient(side_fraction(box.w, anchor.w)), quotient(side_fraction(box.h, anchor.h)));
}

LAGFAST_FORMULA float match(Metric metric, Size box, Size anchor) {
  return metric == Metric::iou ? size_iou(box, anchor) : size_ratio(box, anchor);
}

// Scores are summed as integers, so a total does not depend on the order of its terms.
constexpr float kFixedOne = 1 << 22;

LAGFAST_FORMULA uint32_t to_fixed(float score) {
  return static_cast<uint32_t>(static_cast<int32_t>(score * kFixedOne + 0.5f));
}

LAGFAST_FORMULA uint32_t fixed_fitness(float best_match, float threshold) {
  return to_fixed(best_match > threshold ? best_match : 0.0f);
}

// COCO's sizes of object: 0 small, 1 medium, 2 large.
constexpr int kCocoSizes = 3;

LAGFAST_FORMULA int coco_size(Size box) {
  const float area = box.w * box.h;
  return (area >= 32.0f * 32.0f) + (area >= 96.0f * 96.0f);
}

}  // namespace lagfast
