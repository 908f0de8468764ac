// The kinds of box that suppression works on, and what lets it pass over most pairs. Each kind has
// upright bounds, by which it is indexed, and an exact test for the few pairs that those leave.
#pragma once

#include "formulas/gaussians.h"

namespace lagfast {

template <class Shape>
struct Kind {
  using Real = double;
  static constexpr bool kIsItsBounds = false;
  // Only kept boxes suppress. Under ultralytics' rule for Gaussians, any better box does.
  static constexpr bool kGreedy = false;
};

template <class T>
struct Kind<Box<T>> {
  using Real = T;
  static constexpr bool kIsItsBounds = true, kGreedy = true;
};

template <>
struct Kind<Quad> {
  using Real = double;
  static constexpr bool kIsItsBounds = false, kGreedy = true;
};

template <class Shape>
using RealOf = typename Kind<Shape>::Real;

template <class T>
LAGFAST_FORMULA Box<T> bounds_of(Box<T> box) {
  return box;
}

template <class T>
struct Rule {
  T cutoff;       // two boxes clash if they overlap by more than this,
  T least_share;  // for which their bounds share more than this of either's width, and height
};

// The margin covers rounding.
template <class T>
static inline Rule<T> upright_rule(double threshold) {
  const T cutoff = cutoff_for<T>(threshold);
  return {cutoff, greater<T>(cutoff * 0.999f - 1e-6f, 0)};
}

// A strip of some share of a convex shape's width holds at most twice that share of its area.
static inline Rule<double> quad_rule(double threshold, BoxFormat format) {
  const bool convex = format != BoxFormat::xyxyxyxy;
  return {threshold, convex ? upright_rule<double>(threshold).least_share / 2 : 0};
}

static inline Rule<double> gaussian_rule(double threshold) {
  return {coefficient_for(threshold), 0};
}

// The IoU of two boxes whose areas both underflow can be anything, so such a box looks at all that
// it touches. Other boxes need not.
template <class T>
LAGFAST_FORMULA T share_for(Box<T> bounds, Rule<T> rule) {
  return area_of(bounds) < 1e-30f ? 0 : rule.least_share;
}

template <class Shape>
LAGFAST_FORMULA bool clash(const Shape& better, const Shape& worse, RealOf<Shape> cutoff) {
  return iou_of(better, worse) > cutoff;
}

LAGFAST_FORMULA bool clash(const Gaussian& better, const Gaussian& worse, double cutoff) {
  return coefficient_above(better, worse, cutoff);
}

// Of a set of boxes: the box around them all, and the range of their sides.
template <class T>
struct Extent {
  Box<T> box;
  T min_w, max_w, min_h, max_h;
};

template <class T>
LAGFAST_FORMULA Extent<T> extent_of(Box<T> box) {
  const T w = box.x2 - box.x1, h = box.y2 - box.y1;
  return {box, w, w, h, h};
}

template <class T>
LAGFAST_FORMULA Extent<T> joined(const Extent<T>& a, const Extent<T>& b) {
  return {{lesser(a.box.x1, b.box.x1), lesser(a.box.y1, b.box.y1), greater(a.box.x2, b.box.x2),
           greater(a.box.y2, b.box.y2)},
          lesser(a.min_w, b.min_w),
          greater(a.max_w, b.max_w),
          lesser(a.min_h, b.min_h),
          greater(a.max_h, b.max_h)};
}

// A set matters to a box only if it shares enough with it, and holds boxes of a similar size.
template <class T>
LAGFAST_FORMULA bool in_reach(Box<T> box, Extent<T> set, T share) {
  const T across = lesser(lesser(box.x2, set.box.x2) - greater(box.x1, set.box.x1), set.max_w);
  const T down = lesser(lesser(box.y2, set.box.y2) - greater(box.y1, set.box.y1), set.max_h);
  return (across > share * greater(box.x2 - box.x1, set.min_w)) &
         (down > share * greater(box.y2 - box.y1, set.min_h));
}

}  // namespace lagfast
