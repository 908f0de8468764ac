// How a kernel's threads share out work and combine results. Grids and blocks are one-dimensional.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace lagfast::cuda {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xFFFFFFFFu;

__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int lane_index() { return thread_index() % kWarp; }
__device__ inline int warp_index() { return thread_index() / kWarp; }
__device__ inline int64_t first_item() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline int64_t item_stride() { return int64_t{gridDim.x} * blockDim.x; }

// Every lane must call it, and every lane gets the sum.
template <class T>
__device__ T warp_sum(T value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, distance);
  }
  return value;
}

// Every lane must call it, and every lane gets the greatest.
template <class T>
__device__ T warp_max(T value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    const T other = __shfl_xor_sync(kAllLanes, value, distance);
    value = other > value ? other : value;
  }
  return value;
}

// Every lane must call it, and every lane gets all of their bits.
__device__ inline unsigned warp_or(unsigned bits) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    bits |= __shfl_xor_sync(kAllLanes, bits, distance);
  }
  return bits;
}

// The block's share of what Queue::launch_with_shared asked for.
__device__ inline void* dynamic_shared() {
#ifdef __CUDACC__
  extern __shared__ uint64_t words[];
  return words;
#else
  return emulation::dynamic_shared();
#endif
}

// For a word that other threads may be changing with atomics.
__device__ inline unsigned relaxed_load(const unsigned* word) {
#ifdef __CUDACC__
  return *static_cast<const volatile unsigned*>(word);
#else
  return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
}

// CUDA's 64-bit atomics take only this type, which uint64_t need not be.
__device__ inline unsigned long long* atomic(uint64_t* word) {
  return reinterpret_cast<unsigned long long*>(word);
}

// Every lane must call it.
__device__ inline void add_warp_to(uint64_t* total, uint64_t value) {
  value = warp_sum(value);
  if (lane_index() == 0 && value != 0) atomicAdd(atomic(total), value);
}

}  // namespace lagfast::cuda
