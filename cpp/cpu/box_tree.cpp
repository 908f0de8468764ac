#include "cpu/box_tree.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "support/radix_sort.h"

namespace lagfast {
namespace {

struct Entry {
  uint32_t key, box;
};

template <class T>
float narrowed(T value) {
  return static_cast<float>(clamped<T>(value, -3e38f, 3e38f));
}

template <class T>
uint32_t centre_key(T low, T high) {
  return descending_key(narrowed(low / 2 + high / 2));
}

// Sorts sides into groups a factor of 8 wide, with the typical side in the middle of one.
class SideGroups {
 public:
  template <class SideOf>
  SideGroups(size_t count, const SideOf& side_of) {
    int32_t sample[31];
    for (size_t i = 0; i < std::size(sample); ++i) sample[i] = log_of(side_of(i * count / 31));
    std::nth_element(sample, sample + 15, std::end(sample));
    typical_ = sample[15];
  }

  template <class T>
  uint32_t operator()(T side) const {
    return clamped((log_of(side) - typical_ + 8 * kWidth + kWidth / 2) / kWidth, 0, 15);
  }

 private:
  static constexpr int32_t kWidth = 3 << 8;

  template <class T>
  static int32_t log_of(T side) {
    return bit_cast<int32_t>(narrowed(side > 0 ? side : 0)) >> 15;
  }

  int32_t typical_;
};

// Sort-tile-recursive order: each group is cut into upright strips, and each strip sorted
// downwards.
template <class T>
std::vector<Entry> tiled_order(Ranked<T> ranked) {
  const auto width = [&](size_t i) { return ranked.boxes[i].x2 - ranked.boxes[i].x1; };
  const auto height = [&](size_t i) { return ranked.boxes[i].y2 - ranked.boxes[i].y1; };
  const SideGroups width_group(ranked.count, width), height_group(ranked.count, height);
  const auto by_key = [](const Entry& entry) { return entry.key; };

  std::vector<Entry> entries(ranked.count);
  std::vector<uint32_t> groups(ranked.count), y_keys(ranked.count);
  for (uint32_t i = 0; i < ranked.count; ++i) {
    const Box<T>& box = ranked.boxes[i];
    entries[i] = {centre_key(box.x1, box.x2), i};
    y_keys[i] = centre_key(box.y1, box.y2);
    groups[i] = static_cast<uint32_t>(ranked.labels[i]) << 8 | width_group(width(i)) << 4 |
                height_group(height(i));
  }
  radix_sort(entries, by_key);
  for (Entry& entry : entries) entry.key = groups[entry.box];
  radix_sort(entries, by_key);

  std::vector<Entry> strip;
  for (auto begin = entries.begin(); begin != entries.end();) {
    const uint32_t group = begin->key;
    const auto end = std::find_if(begin, entries.end(), [&](Entry e) { return e.key != group; });
    const auto buckets_per_strip = static_cast<std::ptrdiff_t>(
        std::ceil(std::sqrt(static_cast<double>(end - begin) / kFanOut)));
    while (begin != end) {
      strip.assign(begin, begin + std::min(buckets_per_strip * kFanOut, end - begin));
      for (Entry& entry : strip) entry.key = y_keys[entry.box];
      radix_sort(strip, by_key);
      begin = std::copy(strip.begin(), strip.end(), begin);
    }
  }
  return entries;
}

template <class T>
struct Bounds {
  Box<T> box;
  T min_w, max_w, min_h, max_h;
  int32_t min_label, max_label;

  void include(const Bounds& other) {
    box = {lesser(box.x1, other.box.x1), lesser(box.y1, other.box.y1),
           greater(box.x2, other.box.x2), greater(box.y2, other.box.y2)};
    min_w = lesser(min_w, other.min_w);
    max_w = greater(max_w, other.max_w);
    min_h = lesser(min_h, other.min_h);
    max_h = greater(max_h, other.max_h);
    min_label = lesser(min_label, other.min_label);
    max_label = greater(max_label, other.max_label);
  }

  void store(TreeNode<T>& node, size_t child) const {
    node.x1[child] = box.x1;
    node.y1[child] = box.y1;
    node.x2[child] = box.x2;
    node.y2[child] = box.y2;
    node.min_w[child] = min_w;
    node.max_w[child] = max_w;
    node.min_h[child] = min_h;
    node.max_h[child] = max_h;
    node.min_label[child] = min_label;
    node.max_label[child] = max_label;
  }
};

// The bounds of each run of kFanOut.
template <class BoundsOf>
auto merged(size_t count, const BoundsOf& bounds_of) {
  std::vector<decltype(bounds_of(0))> parents;
  parents.reserve(count / kFanOut + 1);
  for (size_t first = 0; first < count; first += kFanOut) {
    auto parent = bounds_of(first);
    for (size_t i = first + 1; i < std::min(count, first + kFanOut); ++i)
      parent.include(bounds_of(i));
    parents.push_back(parent);
  }
  return parents;
}

}  // namespace

template <class T>
BoxTree<T>::BoxTree(Ranked<T> ranked, const Tolerance<T>& tolerance) : places_(ranked.count) {
  const std::vector<Entry> order = tiled_order(ranked);
  buckets_.resize(divide_up(ranked.count, kFanOut));
  alive_.assign(buckets_.size(), 0xFFFF);
  for (uint32_t place = 0; place < order.size(); ++place) {
    const uint32_t i = order[place].box;
    put(buckets_[place / kFanOut], place % kFanOut, ranked.boxes[i], ranked.labels[i]);
    places_[i] = place;
  }
  add_levels(ranked.count);
  view_.buckets = buckets_.data();
  view_.alive = alive_.data();
  view_.tolerance = tolerance;
}

template <class T>
void BoxTree<T>::add_levels(size_t boxes) {
  std::vector<Bounds<T>> children = merged(boxes, [&](size_t place) {
    const auto& bucket = buckets_[place / kFanOut];
    const int i = place % kFanOut;
    const Box<T> box = box_at(bucket, i);
    const T w = box.x2 - box.x1, h = box.y2 - box.y1;
    return Bounds<T>{box, w, w, h, h, bucket.label[i], bucket.label[i]};
  });
  do {
    auto& nodes = levels_.emplace_back(divide_up(children.size(), kFanOut));
    for (size_t i = 0; i < children.size(); ++i) children[i].store(nodes[i / kFanOut], i % kFanOut);
    children = merged(children.size(), [&](size_t i) { return children[i]; });
  } while (children.size() > 1);
  for (const auto& nodes : levels_) view_.levels[view_.depth++] = nodes.data();
}

template class BoxTree<float>;
template class BoxTree<double>;

}  // namespace lagfast
