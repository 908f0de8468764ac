// CUB's sort, from the standard library.
#pragma once

#include <cuda_runtime.h>

#include <numeric>
#include <vector>

namespace cub::DeviceRadixSort {

template <class Key, class Value>
cudaError_t SortPairs(void* workspace, size_t& bytes, const Key* keys, Key* sorted_keys,
                      const Value* values, Value* sorted_values, int count, int first_bit,
                      int end_bit, cudaStream_t stream) {
  if (!workspace) return bytes = 1, cudaSuccess;
  emulation_log.sorted_bits += end_bit - first_bit;
  const auto digits = [&](int i) {
    return uint64_t{keys[i]} << (64 - end_bit) >> (64 - end_bit + first_bit);
  };
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return digits(a) < digits(b); });
  for (int i = 0; i < count; ++i) {
    sorted_keys[i] = keys[order[i]];
    sorted_values[i] = values[order[i]];
  }
  return emulation::call(stream);
}

}  // namespace cub::DeviceRadixSort
