// The paper's coordinates for a size: the rotated aspect ratio x (Eq. 5) and the diagonal (Eq. 6).
#pragma once

#include "formulas/match.h"

namespace lagfast {

constexpr float kSqrtHalf = 0.70710678f;

LAGFAST_FORMULA float rotated_ratio(Size size) {
  return (size.w / size.h - size.h / size.w) * kSqrtHalf;
}

// Long side over short side. Working on |x| avoids the cancellation at very negative x.
LAGFAST_FORMULA float elongation(float x) {
  return ((x < 0 ? -x : x) + sqrtf(x * x + 2)) * kSqrtHalf;
}

LAGFAST_FORMULA float aspect_ratio(float x) { return x < 0 ? 1 / elongation(x) : elongation(x); }

LAGFAST_FORMULA float squared_diagonal(Size size) { return size.w * size.w + size.h * size.h; }

LAGFAST_FORMULA Size size_at(float x, float diagonal) {
  const float stretch = elongation(x);
  const float short_side = diagonal / sqrtf(1 + stretch * stretch);
  const float long_side = stretch * short_side;
  return {x < 0 ? short_side : long_side, x < 0 ? long_side : short_side};
}

}  // namespace lagfast
