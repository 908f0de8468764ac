// A packed R-tree over the boxes that wait for suppression.
#pragma once

#include <vector>

#include "cpu/leaves/suppression.h"

namespace lagfast {

// Boxes are grouped by label and rough size, and each group is tiled by the rank of its centres.
// Ranks, unlike a grid, are not upset by a giant or far-away box.
template <class T>
class BoxTree {
 public:
  BoxTree(Ranked<T> ranked, const Tolerance<T>& tolerance);

  const BoxTreeView<T>& view() const { return view_; }

  // For each box, its bucket times kFanOut plus its lane.
  const uint32_t* places() const { return places_.data(); }

 private:
  void add_levels(size_t boxes);

  std::vector<Bucket<T>> buckets_;
  std::vector<std::vector<TreeNode<T>>> levels_;
  std::vector<uint16_t> alive_;
  std::vector<uint32_t> places_;
  BoxTreeView<T> view_{};
};

}  // namespace lagfast
