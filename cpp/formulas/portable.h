// What every formula builds on. The headers in this folder are compiled for each SIMD level and
// for the GPU, so they hold only plain structs and `static` functions: with external linkage, the
// linker could hand an AVX-512 copy to baseline code.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__CUDACC__)
#define LAGFAST_FORMULA static __host__ __device__ __forceinline__
#elif defined(_MSC_VER)
#define LAGFAST_FORMULA static __forceinline
#else
#define LAGFAST_FORMULA static inline __attribute__((always_inline))
#endif

// GCC unrolls a short loop before it tries to vectorise it, and then often fails to. Yet a short
// loop inside the one to vectorise must be unrolled. And it fears that a byte which is written is
// one that the loop reads, unless it is told that the arrays do not overlap.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#define LAGFAST_KEEP_LOOP _Pragma("GCC unroll 1")
#define LAGFAST_UNROLL _Pragma("GCC unroll 16")
#define LAGFAST_NO_OVERLAP _Pragma("GCC ivdep")
#else
#define LAGFAST_KEEP_LOOP
#define LAGFAST_UNROLL
#define LAGFAST_NO_OVERLAP
#endif

namespace lagfast {

// Comparisons, since fminf and fmaxf do not vectorise. A NaN in `a` comes through.
template <class T>
LAGFAST_FORMULA T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
LAGFAST_FORMULA T greater(T a, T b) {
  return b > a ? b : a;
}

template <class T>
LAGFAST_FORMULA T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

template <class To, class From>
LAGFAST_FORMULA To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

LAGFAST_FORMULA int64_t divide_up(int64_t count, int64_t step) { return (count + step - 1) / step; }

}  // namespace lagfast
