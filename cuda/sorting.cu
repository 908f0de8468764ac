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

template <class Key, class Value>
size_t bytes_to_sort(int count) {
  Key* const keys = nullptr;
  Value* const values = nullptr;
  size_t bytes = 0;
  check(cub::DeviceRadixSort::SortPairs(nullptr, bytes, keys, keys, values, values, count, 0,
                                        static_cast<int>(8 * sizeof(Key)), nullptr),
        "sizing a sort");
  return Queue::rounded(bytes) + Queue::rounded(count * sizeof(Key)) +
         Queue::rounded(count * sizeof(Value));
}

template size_t bytes_to_sort<uint32_t, int>(int);
template size_t bytes_to_sort<uint64_t, int>(int);

size_t bytes_to_sum(int64_t count) {
  int64_t* const values = nullptr;
  size_t bytes = 0;
  check(cub::DeviceScan::ExclusiveSum(nullptr, bytes, values, values, count, nullptr),
        "sizing a sum");
  return Queue::rounded(bytes);
}

void exclusive_sum(Queue& queue, int64_t* values, int64_t count) {
  with_workspace(queue, "summing", [&](void* workspace, size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(workspace, bytes, values, values, count, queue.stream());
  });
}

}  // namespace lagfast::cuda
