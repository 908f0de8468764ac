// CUB's scan, as a loop.
#pragma once

#include <cuda_runtime.h>

namespace cub::DeviceScan {

template <class T>
cudaError_t ExclusiveSum(void* workspace, size_t& bytes, const T* values, T* sums, int64_t count,
                         cudaStream_t stream) {
  if (!workspace) return bytes = 1, cudaSuccess;
  T total = 0;
  for (int64_t i = 0; i < count; ++i) sums[i] = std::exchange(total, total + values[i]);
  return emulation::call(stream);
}

}  // namespace cub::DeviceScan
