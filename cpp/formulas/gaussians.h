// ProbIoU (arXiv:2106.06072), which ultralytics suppresses rotated boxes by. A box stands for the
// Gaussian of its own mean and covariance, and the score is 1 - sqrt(1 - c), where c is the two
// Gaussians' Bhattacharyya coefficient.
#pragma once

#include "formulas/activation.h"
#include "formulas/quads.h"

namespace lagfast {

// What that package adds to each divisor. It decides pairs of boxes under about a pixel.
constexpr double kProbIouEpsilon = 1e-7;

struct Gaussian {
  double x, y;
  double xx, yy, xy, root_determinant;
  double half_w, half_h;  // of bounds that must overlap another's for the two to clash
};

// The coefficient above which ProbIoU is above the threshold.
static inline double coefficient_for(double threshold) {
  return 1 + kProbIouEpsilon - (1 - threshold) * (1 - threshold);
}

// How many standard deviations apart, of each, two Gaussians may lie and still have that much.
static inline double deviations_for(double coefficient) {
  return 2.01 * sqrt(greater(-log(coefficient), 0.0) + 1e-3);
}

// The angle is in radians, clockwise on the screen.
LAGFAST_FORMULA Gaussian gaussian_of(double x, double y, double w, double h, double angle,
                                     double deviations) {
  const Direction along = direction_of(angle * kDegreesInARadian);
  const double major = w * w / 12, minor = h * h / 12;
  const double cos2 = along.cos * along.cos, sin2 = along.sin * along.sin;
  const double xx = major * cos2 + minor * sin2, yy = major * sin2 + minor * cos2;
  // Between specks the epsilon weakens both the distance and the mismatch, so they clash from
  // farther off. These two terms bound that, and vanish for a box of a pixel or more.
  const double weakening =
      lesser(16.2, sqrt(kProbIouEpsilon / (major * minor)));  // over log(1 + x)
  const double blur = sqrt(kProbIouEpsilon / (8 * lesser(major, minor)));
  const double reach = sqrt(deviations * deviations + 2.02 * weakening);
  return {x,
          y,
          xx,
          yy,
          (major - minor) * along.cos * along.sin,
          fabs(w * h) / 12,
          lesser(reach * (sqrt(xx) + blur), 1e30),
          lesser(reach * (sqrt(yy) + blur), 1e30)};
}

LAGFAST_FORMULA bool is_finite(const Gaussian& own) { return is_finite(own.x + own.y + own.xx); }

LAGFAST_FORMULA Box<double> bounds_of(const Gaussian& own) {
  return {own.x - own.half_w, own.y - own.half_h, own.x + own.half_w, own.y + own.half_h};
}

// The coefficient is exp(-distance) / sqrt(mismatch). Comparing its square needs no logarithm.
LAGFAST_FORMULA bool coefficient_above(const Gaussian& a, const Gaussian& b, double least) {
  const double xx = a.xx + b.xx, yy = a.yy + b.yy, xy = a.xy + b.xy, dx = a.x - b.x, dy = a.y - b.y;
  const double determinant = greater(xx * yy - xy * xy, 0.0);
  const double twice_distance =
      (xx * dy * dy + yy * dx * dx - 2 * xy * dx * dy) / (2 * (determinant + kProbIouEpsilon));
  const double mismatch =
      determinant / (4 * a.root_determinant * b.root_determinant + kProbIouEpsilon) +
      kProbIouEpsilon;
  const double closeness = exponential(static_cast<float>(-clamped(twice_distance, 0.0, 99.0)));
  return (closeness > least * least * mismatch) & (least < 1 - kProbIouEpsilon);
}

}  // namespace lagfast
