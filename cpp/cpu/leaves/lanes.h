// Sixteen tests at once, as a bit mask. The tests are plain code. Gathering their bits is one
// instruction that compilers do not find, and the only place where we use intrinsics.
#pragma once

#include "formulas/portable.h"

#if defined(_MSC_VER)
#include <intrin.h>
#elif defined(__AVX2__)
#include <immintrin.h>
#endif

namespace lagfast {

constexpr int kLanes = 16;

template <class Test>
LAGFAST_FORMULA uint32_t lanes_where(const Test& test) {
#if defined(__AVX2__)
  alignas(64) int32_t hits[kLanes];
  LAGFAST_KEEP_LOOP
  for (int lane = 0; lane < kLanes; ++lane) hits[lane] = -static_cast<int32_t>(test(lane));
#if defined(__AVX512DQ__)
  return _mm512_movepi32_mask(_mm512_load_si512(hits));
#else
  const float* signs = reinterpret_cast<const float*>(hits);
  return _mm256_movemask_ps(_mm256_load_ps(signs)) | _mm256_movemask_ps(_mm256_load_ps(signs + 8))
                                                         << 8;
#endif
#else
  // A table, since SSE2 has no shift by a different count in each lane.
  alignas(64) static constexpr uint32_t kBits[kLanes] = {
      1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
  uint32_t mask = 0;
  LAGFAST_KEEP_LOOP
  for (int lane = 0; lane < kLanes; ++lane) mask |= kBits[lane] & (0u - test(lane));
  return mask;
#endif
}

// The same for tests of `Value`s. Widening a narrow one's results would stall on their stores.
template <class Value, class Test>
LAGFAST_FORMULA uint32_t lanes_of(const Test& test) {
#if defined(__AVX2__)
  if constexpr (sizeof(Value) < 4) {
    alignas(16) int8_t hits[kLanes];
    LAGFAST_KEEP_LOOP
    for (int lane = 0; lane < kLanes; ++lane) hits[lane] = static_cast<int8_t>(-int{test(lane)});
    return _mm_movemask_epi8(_mm_load_si128(reinterpret_cast<const __m128i*>(hits)));
  }
#endif
  return lanes_where(test);
}

// Starts to load a cache line. The address need not be valid.
LAGFAST_FORMULA void prefetch([[maybe_unused]] const void* base,
                              [[maybe_unused]] int64_t bytes_on) {
#ifndef _MSC_VER
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + bytes_on));
#endif
}

// The mask is not 0.
LAGFAST_FORMULA int lowest_lane(uint32_t mask) {
#ifdef _MSC_VER
  unsigned long lane;
  _BitScanForward(&lane, mask);
  return static_cast<int>(lane);
#else
  return __builtin_ctz(mask);
#endif
}

}  // namespace lagfast
