#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "sorting.cuh"

namespace lagfast::cuda {
namespace {

// CUB is called twice: first to learn how much memory it needs.
template <class Call>
void with_workspace(Queue& queue, const char* what, const Call& call) {
  size_t bytes = 0;
  check(call(nullptr, bytes), what);
  check(call(queue.scratch<char>(static_cast<int64_t>(bytes)), bytes), what);
}

}  // namespace

template <class Key, class Value>
Pairs<Key, Value> sorted(Queue& queue, Pairs<Key, Value> pairs, int count, int bits) {
  if (count == 0) return pairs;
  const Pairs<Key, Value> result{queue.scratch<Key>(count), queue.scratch<Value>(count)};
  with_workspace(queue, "sorting", [&](void* workspace, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(workspace, bytes, pairs.keys, result.keys, pairs.values,
                                           result.values, count, 0, bits, queue.stream());
  });
  return result;
}

template Pairs<uint32_t, int> sorted(Queue&, Pairs<uint32_t, int>, int, int);
template Pairs<uint64_t, int> sorted(Queue&, Pairs<uint64_t, int>, int, int);

void exclusive_sum(Queue& queue, int64_t* values, int64_t count) {
  with_workspace(queue, "summing", [&](void* workspace, size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(workspace, bytes, values, values, count, queue.stream());
  });
}

}  // namespace lagfast::cuda
