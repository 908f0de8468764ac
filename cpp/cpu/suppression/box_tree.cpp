#include "cpu/suppression/box_tree.h"

#include <algorithm>

#include "formulas/tree_keys.h"
#include "support/interrupt.h"
#include "support/radix_sort.h"

namespace lagfast::suppression {
namespace {

template <class T>
int32_t typical_log(Ranked<T> ranked, T Box<T>::* low, T Box<T>::* high) {
  constexpr size_t kSample = 31;
  int32_t logs[kSample];
  for (size_t i = 0; i < kSample; ++i) {
    const Box<T>& box = ranked.bounds[i * ranked.count / kSample];
    logs[i] = log_of_side(box.*high - box.*low);
  }
  std::nth_element(logs, logs + kSample / 2, logs + kSample);
  return logs[kSample / 2];
}

template <class T>
Scratch<uint32_t> packing_order(Ranked<T> ranked) {
  struct Entry {
    uint64_t key;
    uint32_t group, box;
  };
  const int32_t typical_w = typical_log(ranked, &Box<T>::x1, &Box<T>::x2);
  const int32_t typical_h = typical_log(ranked, &Box<T>::y1, &Box<T>::y2);
  const auto by_key = [](const Entry& entry) { return entry.key; };

  Scratch<Entry> entries(ranked.count);
  for (uint32_t i = 0; i < ranked.count; ++i) {
    const TreeKey key = tree_key(ranked.bounds[i], typical_w, typical_h);
    entries[i] = {key.place, key.group, i};
  }
  radix_sort(entries, by_key);
  poll_interrupt();
  for (Entry& entry : entries) {
    entry.key = static_cast<uint64_t>(ranked.labels[entry.box]) << 16 | entry.group;
  }
  radix_sort(entries, by_key);

  Scratch<uint32_t> order(ranked.count);
  for (uint32_t place = 0; place < ranked.count; ++place) order[place] = entries[place].box;
  return order;
}

template <class T>
struct Child {
  Extent<T> extent;
  int32_t min_label, max_label;

  void include(const Child& other) {
    extent = joined(extent, other.extent);
    min_label = lesser(min_label, other.min_label);
    max_label = greater(max_label, other.max_label);
  }

  void store(TreeNode<T>& node, size_t lane) const {
    node.x1[lane] = extent.box.x1;
    node.y1[lane] = extent.box.y1;
    node.x2[lane] = extent.box.x2;
    node.y2[lane] = extent.box.y2;
    node.min_w[lane] = extent.min_w;
    node.max_w[lane] = extent.max_w;
    node.min_h[lane] = extent.min_h;
    node.max_h[lane] = extent.max_h;
    node.min_label[lane] = min_label;
    node.max_label[lane] = max_label;
  }
};

// One for each run of kFanOut.
template <class ChildAt>
auto merged(size_t count, const ChildAt& child_at) {
  Scratch<decltype(child_at(0))> parents(divide_up(count, kFanOut));
  for (size_t first = 0; first < count; first += kFanOut) {
    auto parent = child_at(first);
    for (size_t i = first + 1; i < std::min(count, first + kFanOut); ++i) {
      parent.include(child_at(i));
    }
    parents[first / kFanOut] = parent;
  }
  return parents;
}

}  // namespace

template <class T>
BoxTree<T>::BoxTree(Ranked<T> ranked) : members_(packing_order(ranked)), places_(ranked.count) {
  buckets_ = Scratch<Bucket<T>>(divide_up(ranked.count, kFanOut), {});
  alive_ = Scratch<uint16_t>(buckets_.size(), 0);
  for (uint32_t place = 0; place < ranked.count; ++place) {
    const uint32_t i = members_[place];
    put(buckets_[place / kFanOut], place % kFanOut, ranked.bounds[i], ranked.labels[i]);
    alive_[place / kFanOut] |= 1 << place % kFanOut;
    places_[i] = place;
  }
  add_levels(ranked.count);
  view_.buckets = buckets_.data();
  view_.members = members_.data();
  view_.places = places_.data();
  view_.alive = alive_.data();
}

template <class T>
void BoxTree<T>::add_levels(size_t boxes) {
  Scratch<Child<T>> children = merged(boxes, [&](size_t place) {
    const auto& bucket = buckets_[place / kFanOut];
    const int i = place % kFanOut;
    return Child<T>{extent_of(box_at(bucket, i)), bucket.label[i], bucket.label[i]};
  });
  do {
    auto& nodes = levels_[view_.depth];
    nodes = Scratch<TreeNode<T>>(divide_up(children.size(), kFanOut), {});
    alive_children_[view_.depth] = Scratch<uint16_t>(nodes.size(), 0xFFFF);
    view_.alive_children[view_.depth] = alive_children_[view_.depth].data();
    view_.levels[view_.depth++] = nodes.data();
    for (size_t i = 0; i < children.size(); ++i) children[i].store(nodes[i / kFanOut], i % kFanOut);
    children = merged(children.size(), [&](size_t i) { return children[i]; });
  } while (children.size() > 1);
}

template class BoxTree<float>;
template class BoxTree<double>;

}  // namespace lagfast::suppression
