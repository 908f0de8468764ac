// Finds the sightings that may show one object.
#pragma once

#include <map>
#include <stdexcept>

#include "cpu/merging/neighbours.h"
#include "cpu/merging/sightings.h"

namespace lagfast::cpu {

struct Pair {
  float agreement;  // up to 1, and 1 more if the two are alike
  uint32_t first, second;
  bool is_piece_and_cover;  // or else the two are alike
};

// The share of a cut box that another covers. If no seam cut the other, the piece should lie within
// it. Otherwise the piece may go on outside the other's window, and only `to_cover` of it counts.
template <class Shape>
double covered_share(const Sightings<Shape>& all, uint32_t piece, uint32_t other, double shared,
                     double to_cover, double area_of_other) {
  if (!all[piece].is_cut) return 0;
  const double seen = area_of(all.seen(piece));
  const double area = all[other].is_cut ? to_cover : seen;
  // The box around a corner of an object can be twice as large as that corner.
  return lesser(shared / (seen < area_of(all.seen(other)) ? lesser(area, area_of_other) : area),
                1.0);
}

// Two windows' boxes are compared only where both windows looked.
template <class Shape>
void compare(const Sightings<Shape>& all, uint32_t i, uint32_t j, double threshold,
             std::vector<Pair>& pairs) {
  const Sighting<Shape>&a = all[i], &b = all[j];
  if (a.window == b.window) return;
  const Rect both = part_in(all.window(i), all.window(j));
  const auto first = part_in(both, a.shape), second = part_in(both, b.shape);
  const double shared = shared_area(first, second);
  if (!(shared > 0)) return;
  const auto iou_of_areas = [&](double one, double other) {
    return lesser(shared / (one + other - shared), 1.0);
  };
  const double area_a = area_of(first), area_b = area_of(second),
               iou = iou_of_areas(area_a, area_b);
  const double needed_a = b.is_cut ? area_to_cover(both, a.shape, b.shape) : area_a;
  const double needed_b = a.is_cut ? area_to_cover(both, b.shape, a.shape) : area_b;
  // The first IoU suits an object that fills its box, and the second a slanted one.
  const auto agreement = static_cast<float>((iou + iou_of_areas(needed_a, needed_b)) / 2);
  if (iou > threshold) return pairs.push_back({1 + agreement, i, j, false});
  if (covered_share(all, i, j, shared, needed_a, area_b) > threshold)
    pairs.push_back({agreement, i, j, true});
  if (covered_share(all, j, i, shared, needed_b, area_a) > threshold)
    pairs.push_back({agreement, j, i, true});
}

// By falling agreement, and then by score.
inline void sort_best_first(std::vector<Pair>& pairs) {
  radix_sort(pairs, [](const Pair& pair) {
    return uint64_t{lesser(pair.first, pair.second)} << 32 | greater(pair.first, pair.second);
  });
  radix_sort(pairs, [](const Pair& pair) { return descending_key(pair.agreement); });
}

// There is at least one sighting.
template <class Shape>
std::vector<Pair> agreeing_pairs(const Sightings<Shape>& all, double threshold, bool agnostic) {
  constexpr size_t kMostPairs = size_t{1} << 26;
  std::vector<Rect> bounds(all.size());
  std::vector<int32_t> labels(all.size());
  std::map<double, int32_t> numbers;
  for (uint32_t i = 0; i < all.size(); ++i) {
    bounds[i] = bounds_of(all[i].shape);
    const auto next = static_cast<int32_t>(numbers.size());
    labels[i] = agnostic ? 0 : numbers.try_emplace(all.label(i), next).first->second;
  }

  std::vector<Pair> pairs;
  const auto visit = [&](uint32_t i, uint32_t j) {
    compare(all, lesser(i, j), greater(i, j), threshold, pairs);
    if (pairs.size() > kMostPairs) {
      throw std::invalid_argument(
          "over 2**26 pairs of detections overlap: run NMS on each tile first");
    }
  };
  const Ranked<double> boxes{bounds.data(), labels.data(), all.size()};
  if (!visit_by_strips(boxes, visit)) {
    pairs.clear();
    visit_by_tree(boxes, visit);
  }
  sort_best_first(pairs);
  return pairs;
}

}  // namespace lagfast::cpu
