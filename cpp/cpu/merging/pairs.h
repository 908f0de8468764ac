// Finds the sightings that may show one object.
#pragma once

#include <map>
#include <stdexcept>

#include "cpu/merging/neighbours.h"
#include "cpu/merging/sightings.h"

namespace lagfast::cpu {

struct Pair {
  double agreement;
  uint32_t first, second;
};

// Each list is by falling agreement, and then by score.
struct Pairs {
  std::vector<Pair> alike;
  std::vector<Pair> piece_and_cover;
};

// The share of a cut box that another covers. If no seam cut the other, the piece should lie within
// it. Otherwise the piece may go on outside the other's window.
template <class Shape>
double covered_share(const Sightings<Shape>& all, uint32_t piece, uint32_t other, Rect both,
                     double shared) {
  if (!all[piece].is_cut) return 0;
  const double seen = area_of(all.seen(piece));
  double area = all[other].is_cut ? area_to_cover(both, all[piece].shape, all[other].shape) : seen;
  // The box around a corner of an object can be twice as large as that corner.
  if (seen < area_of(all.seen(other)))
    area = lesser(area, area_of(part_in(both, all[other].shape)));
  return shared / area;
}

// Two windows' boxes are compared only where both windows looked.
template <class Shape>
void compare(const Sightings<Shape>& all, uint32_t i, uint32_t j, double threshold, Pairs& pairs) {
  if (all[i].window == all[j].window) return;
  const Rect both = part_in(all.window(i), all.window(j));
  const auto first = part_in(both, all[i].shape), second = part_in(both, all[j].shape);
  const double shared = shared_area(first, second);
  if (!(shared > 0)) return;
  const double iou = lesser(shared / (area_of(first) + area_of(second) - shared), 1.0);
  if (iou > threshold) return pairs.alike.push_back({iou, i, j});

  const double of_first = lesser(covered_share(all, i, j, both, shared), 1.0);
  const double of_second = lesser(covered_share(all, j, i, both, shared), 1.0);
  if (of_first > threshold) pairs.piece_and_cover.push_back({of_first + of_second, i, j});
  if (of_second > threshold) pairs.piece_and_cover.push_back({of_first + of_second, j, i});
}

inline void sort_best_first(std::vector<Pair>& pairs) {
  radix_sort(pairs, [](const Pair& pair) {
    return uint64_t{lesser(pair.first, pair.second)} << 32 | greater(pair.first, pair.second);
  });
  radix_sort(pairs, [](const Pair& pair) { return descending_key(pair.agreement); });
}

// There is at least one sighting.
template <class Shape>
Pairs agreeing_pairs(const Sightings<Shape>& all, double threshold, bool agnostic) {
  constexpr size_t kMostPairs = size_t{1} << 26;
  std::vector<Rect> bounds(all.size());
  std::vector<int32_t> labels(all.size());
  std::map<double, int32_t> numbers;
  for (uint32_t i = 0; i < all.size(); ++i) {
    bounds[i] = bounds_of(all[i].shape);
    const auto next = static_cast<int32_t>(numbers.size());
    labels[i] = agnostic ? 0 : numbers.try_emplace(all.label(i), next).first->second;
  }

  Pairs pairs;
  const auto visit = [&](uint32_t i, uint32_t j) {
    compare(all, lesser(i, j), greater(i, j), threshold, pairs);
    if (pairs.alike.size() + pairs.piece_and_cover.size() > kMostPairs) {
      throw std::invalid_argument(
          "over 2**26 pairs of detections overlap: run NMS on each tile first");
    }
  };
  const Ranked<double> boxes{bounds.data(), labels.data(), all.size()};
  if (!visit_by_strips(boxes, visit)) {
    pairs = {};
    visit_by_tree(boxes, visit);
  }
  sort_best_first(pairs.alike);
  sort_best_first(pairs.piece_and_cover);
  return pairs;
}

}  // namespace lagfast::cpu
