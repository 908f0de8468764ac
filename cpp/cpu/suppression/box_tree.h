// A packed R-tree over the boxes that wait for suppression.
#pragma once

#include "cpu/suppression/leaves.h"
#include "support/scratch.h"

namespace lagfast::suppression {

// Boxes are grouped by label and rough size, and each group is ordered along a space-filling curve.
// Unlike a grid, that is not upset by a giant or far-away box. There is at least one box.
template <class T>
class BoxTree {
 public:
  explicit BoxTree(Ranked<T> ranked);

  const BoxTreeView<T>& view() const { return view_; }

 private:
  void add_levels(size_t boxes);

  Scratch<uint32_t> members_, places_;
  Scratch<Bucket<T>> buckets_;
  Scratch<TreeNode<T>> levels_[kMaxTreeDepth];
  Scratch<uint16_t> alive_, alive_children_[kMaxTreeDepth];
  BoxTreeView<T> view_{};
};

}  // namespace lagfast::suppression
