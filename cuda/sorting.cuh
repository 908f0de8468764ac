// Sorts and scans, from CUB. It is slow to compile, so only sorting.cu includes it.
#pragma once

#include "queue.cuh"

namespace lagfast::cuda {

template <class Key, class Value>
struct Pairs {
  Key* keys;
  Value* values;
};

// Stable, and ascending by the keys' low `bits`. Returns new arrays.
template <class Key, class Value>
Pairs<Key, Value> sorted(Queue& queue, Pairs<Key, Value> pairs, int count, int bits);

// The scratch memory that `sorted` takes at most, and that `exclusive_sum` takes.
template <class Key, class Value>
size_t bytes_to_sort(int count);
size_t bytes_to_sum(int64_t count);

// Replaces each value by the sum of those before it.
void exclusive_sum(Queue& queue, int64_t* values, int64_t count);

}  // namespace lagfast::cuda
