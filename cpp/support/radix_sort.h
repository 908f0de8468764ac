// A stable sort by an unsigned integer key, in linear time.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

namespace lagfast {

template <int kBits, class Items, class KeyOf>
void sort_by_digits(Items& items, const KeyOf& key_of) {
  using Item = typename Items::value_type;
  constexpr int kDigits = (8 * sizeof(key_of(items[0])) + kBits - 1) / kBits;
  const auto digit = [&](const Item& item, int place) {
    return key_of(item) >> kBits * place & ((1 << kBits) - 1);
  };
  std::array<std::array<uint32_t, 1 << kBits>, kDigits> counts{};
  for (const Item& item : items) {
    for (int place = 0; place < kDigits; ++place) ++counts[place][digit(item, place)];
  }
  Items spare(items.size());
  for (int place = 0; place < kDigits; ++place) {
    auto& next = counts[place];
    if (next[digit(items[0], place)] == items.size()) continue;
    uint32_t total = 0;
    for (uint32_t& count : next) total += std::exchange(count, total);
    for (const Item& item : items) spare[next[digit(item, place)]++] = item;
    std::swap(items, spare);
  }
}

// Sorts a vector or a Scratch of fewer than 2^32 items, by ascending key_of(item).
template <class Items, class KeyOf>
void radix_sort(Items& items, const KeyOf& key_of) {
  if (items.size() <= 48) {
    for (size_t i = 1; i < items.size(); ++i) {
      const auto item = items[i];
      size_t j = i;
      for (; j > 0 && key_of(item) < key_of(items[j - 1]); --j) items[j] = items[j - 1];
      items[j] = item;
    }
    return;
  }
  // Wider digits take fewer passes, but more counters to clear and sum.
  items.size() < 4096 ? sort_by_digits<8>(items, key_of) : sort_by_digits<11>(items, key_of);
}

}  // namespace lagfast
