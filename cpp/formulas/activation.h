// Our own exp, and a float16 reader. The exp of libm and CUDA differ in the last bit, which is
// enough to reorder two scores.
#pragma once

#include "formulas/portable.h"

namespace lagfast {

constexpr float kMaxExponent = 87;

// Within 2 ulp. The argument is clamped so that the result is a normal float; NaN stays NaN.
LAGFAST_FORMULA float exponential(float x) {
  constexpr float kRounder = 0x1.8p23f;  // adding it leaves the nearest integer in the low bits
  constexpr float kLn2High = 0x1.62e4p-1f, kLn2Low = 0x1.7f7d1cp-20f;
  x = clamped(x, -kMaxExponent, kMaxExponent);
  const float rounded = x * 1.44269504f + kRounder;
  const float twos = rounded - kRounder;
  const float r = x - twos * kLn2High - twos * kLn2Low;
  const float r2 = r * r;
  const float tail = (1.0f / 2 + r * (1.0f / 6)) +
                     r2 * ((1.0f / 24 + r * (1.0f / 120)) + r2 * (1.0f / 720 + r * (1.0f / 5040)));
  return (1 + (r + r2 * tail)) * bit_cast<float>((bit_cast<uint32_t>(rounded) + 127) << 23);
}

LAGFAST_FORMULA float sigmoid(float logit) {
  const float value = 1 / (1 + exponential(-logit));
  return logit < -kMaxExponent ? 0.0f : value;
}

// Any logit whose sigmoid is above `probability` is above this. A sigmoid is below the exponential,
// and a float's bits, read as an integer, are at most its scaled logarithm.
LAGFAST_FORMULA float logit_floor(float probability) {
  const float log2 = static_cast<float>(bit_cast<int32_t>(probability + 0.0f)) * 0x1p-23f - 127;
  return log2 * 0.69314718f - 0.01f;
}

LAGFAST_FORMULA float to_float(float value) { return value; }

// From the bits of a float16, with no subnormal float32 on the way: those are slow.
LAGFAST_FORMULA float to_float(uint16_t half) {
#ifdef __CUDA_ARCH__
  float value;  // the hardware's is exact too, and has no branch to hold up the next load
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
#else
  const uint32_t shifted = (half & 0x7FFFu) << 13, exponent = shifted >> 23;
  const uint32_t normal = shifted + (exponent == 31 ? 224u << 23 : 112u << 23);
  const float subnormal = static_cast<float>(half & 0x3FF) * 0x1p-24f;
  const uint32_t magnitude = exponent == 0 ? bit_cast<uint32_t>(subnormal) : normal;
  return bit_cast<float>(magnitude | (half & 0x8000u) << 16);
#endif
}

}  // namespace lagfast
