// Finds the pairs of boxes that overlap and have one label.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/simd.h"
#include "cpu/suppression/box_tree.h"
#include "support/interrupt.h"
#include "support/radix_sort.h"

namespace lagfast::cpu {

using namespace suppression;

// Cuts the scene into level strips, and sweeps along each. That is the quickest way for boxes of
// like sizes. It gives up, after linear time, if they are too tall or crowded for that.
template <class Visit>
bool visit_by_strips(Ranked<double> boxes, const Visit& visit) {
  struct Entry {
    uint32_t key, box;  // a strip, and a column within it
  };
  Extent<double> all = extent_of(boxes.bounds[0]);
  double heights = 0;
  for (uint32_t i = 0; i < boxes.count; ++i) {
    all = joined(all, extent_of(boxes.bounds[i]));
    heights += fabs(boxes.bounds[i].y2 - boxes.bounds[i].y1);
  }
  // At four times the mean height, the boxes make under three entries each.
  constexpr double kMostStrips = 1 << 10, kColumns = 1 << 12;
  const double strip = greater(4 * heights / boxes.count, (all.box.y2 - all.box.y1) / kMostStrips);
  const double per_y = 1 / strip, per_x = kColumns / (all.box.x2 - all.box.x1);
  if (!(per_x > 0 && per_y > 0 && is_finite(per_x + per_y))) return false;
  const auto key_at = [&](double x, double y) {
    return static_cast<uint32_t>(clamped((y - all.box.y1) * per_y, 0.0, kMostStrips - 1)) << 12 |
           static_cast<uint32_t>(clamped((x - all.box.x1) * per_x, 0.0, kColumns - 1));
  };

  std::vector<Entry> entries;
  entries.reserve(boxes.count * size_t{3} / 2);
  for (uint32_t i = 0; i < boxes.count; ++i) {
    const Box<double>& box = boxes.bounds[i];
    const uint32_t last = key_at(box.x1, box.y2);
    for (uint32_t key = key_at(box.x1, box.y1); key <= last; key += 1 << 12)
      entries.push_back({key, i});
  }
  if (entries.size() > UINT32_MAX) return false;
  radix_sort(entries, [](const Entry& entry) { return entry.key; });

  int64_t budget = 32 * int64_t{boxes.count};
  for (auto own = entries.begin(); own != entries.end() && budget >= 0; ++own) {
    const Box<double> a = boxes.bounds[own->box];
    const uint32_t last = (own->key >> 12 << 12) | key_at(a.x2, all.box.y1);
    for (auto other = own + 1; other != entries.end() && other->key <= last; ++other, --budget) {
      const Box<double> b = boxes.bounds[other->box];
      // A pair that shares several strips is taken in the first.
      const bool is_first = key_at(a.x1, greater(a.y1, b.y1)) == own->key;
      if (is_first & (shared_area(a, b) > 0) &
          (boxes.labels[own->box] == boxes.labels[other->box])) {
        visit(own->box, other->box);
      }
    }
  }
  return budget >= 0;
}

// Suits any boxes.
template <class Visit>
void visit_by_tree(Ranked<double> boxes, const Visit& visit) {
  const BoxTree<double> tree(boxes);
  std::vector<uint32_t> neighbours(boxes.count);
  // In the tree's own order, so that one search takes much the same path as the last.
  for (uint32_t place = 0; place < boxes.count; ++place) {
    if (place % 256 == 0) poll_interrupt();
    const uint32_t found = shape_leaves().later_neighbours(tree.view(), place, neighbours.data());
    for (uint32_t n = 0; n < found; ++n) visit(tree.view().members[place], neighbours[n]);
  }
}

}  // namespace lagfast::cpu
