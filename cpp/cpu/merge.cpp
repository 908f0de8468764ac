#include "cpu/merge.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <stdexcept>

#include "cpu/box_tree.h"
#include "cpu/simd.h"
#include "support/interrupt.h"
#include "support/radix_sort.h"

namespace lagfast::cpu {
namespace {

using Rect = Box<double>;

constexpr size_t kMostPairs = size_t{1} << 26;

Rect intersection(Rect a, Rect b) {
  return {greater(a.x1, b.x1), greater(a.y1, b.y1), lesser(a.x2, b.x2), lesser(a.y2, b.y2)};
}

Rect hull(Rect a, Rect b) { return joined(extent_of(a), extent_of(b)).box; }

// One window's view of an object.
struct Sighting {
  Detection detection;  // in the scene's pixels
  uint32_t window;
  bool is_cut;
  Rect seen;  // its box, but for what it guesses past a seam
};

// A seam is a window's edge that is not the scene's. A detector ends a cut box a little short of
// the seam, or past it.
Sighting sighting_of(Detection detection, uint32_t index, Rect window, Rect scene) {
  constexpr double kPixels = 2, kShare = 0.05;
  const Rect local = detection.box;
  const Rect box{local.x1 + window.x1, local.y1 + window.y1, local.x2 + window.x1,
                 local.y2 + window.y1};
  const Rect seams{
      window.x1 > scene.x1 ? window.x1 : -INFINITY, window.y1 > scene.y1 ? window.y1 : -INFINITY,
      window.x2 < scene.x2 ? window.x2 : INFINITY, window.y2 < scene.y2 ? window.y2 : INFINITY};
  const double across = greater(kPixels, kShare * (box.x2 - box.x1));
  const double down = greater(kPixels, kShare * (box.y2 - box.y1));
  const bool is_cut = lesser(box.x1 - seams.x1, seams.x2 - box.x2) < across ||
                      lesser(box.y1 - seams.y1, seams.y2 - box.y2) < down;
  return {{box, detection.score, detection.label}, index, is_cut, intersection(box, seams)};
}

// Best first.
std::vector<Sighting> sightings_of(const Tiles& tiles) {
  const Rect scene =
      std::accumulate(tiles.windows, tiles.windows + tiles.count, tiles.windows[0], hull);
  std::vector<Sighting> sightings;
  const Detection* next = tiles.detections;
  for (uint32_t window = 0; window < tiles.count; ++window) {
    for (const Detection* end = next + tiles.counts[window]; next != end; ++next) {
      const Sighting sighting = sighting_of(*next, window, tiles.windows[window], scene);
      if (is_finite(sighting.detection.box) && is_finite(next->score) && is_finite(next->label)) {
        sightings.push_back(sighting);
      }
    }
  }
  std::vector<uint32_t> order(sightings.size());
  std::iota(order.begin(), order.end(), 0);
  radix_sort(order, [&](uint32_t i) { return descending_key(sightings[i].detection.score); });
  std::vector<Sighting> ranked;
  ranked.reserve(order.size());
  for (const uint32_t i : order) ranked.push_back(sightings[i]);
  return ranked;
}

struct Pair {
  double agreement;
  uint32_t first, second;
};

struct Pairs {
  std::vector<Pair> alike;
  std::vector<Pair> piece_and_whole;
};

// Two windows' boxes are compared only where both windows looked. A real detector draws a thin
// piece loosely, so a cut box that fails that test may still lie mostly within the other.
void compare(const std::vector<Sighting>& sightings, uint32_t i, uint32_t j, const Rect* windows,
             double threshold, Pairs& pairs) {
  const Sighting &a = sightings[i], &b = sightings[j];
  const Rect both = intersection(windows[a.window], windows[b.window]);
  const Rect first = intersection(a.detection.box, both),
             second = intersection(b.detection.box, both);
  const double shared = shared_area(first, second);
  if (a.window == b.window || !(shared > 0)) return;
  if (const double iou = iou_of(first, second); iou > threshold)
    return pairs.alike.push_back({iou, i, j});
  if (area_of(b.seen) < area_of(a.seen)) std::swap(i, j);
  const double within = shared / area_of(sightings[i].seen);
  if (sightings[i].is_cut && within > threshold) pairs.piece_and_whole.push_back({within, i, j});
}

// By agreement, and then by score.
void sort_best_first(std::vector<Pair>& pairs) {
  radix_sort(pairs, [](const Pair& pair) {
    return uint64_t{lesser(pair.first, pair.second)} << 32 | greater(pair.first, pair.second);
  });
  radix_sort(pairs, [](const Pair& pair) { return descending_key(pair.agreement); });
}

Pairs agreeing_pairs(const std::vector<Sighting>& sightings, const Rect* windows, double threshold,
                     bool agnostic) {
  const auto count = static_cast<uint32_t>(sightings.size());
  std::vector<Rect> boxes(count);
  std::vector<int32_t> labels(count);
  std::map<double, int32_t> label_numbers;
  for (uint32_t i = 0; i < count; ++i) {
    boxes[i] = sightings[i].detection.box;
    const double label = agnostic ? 0 : sightings[i].detection.label;
    labels[i] =
        label_numbers.try_emplace(label, static_cast<int32_t>(label_numbers.size())).first->second;
  }
  const BoxTree<double> tree({boxes.data(), labels.data(), count});

  Pairs pairs;
  std::vector<uint32_t> neighbours(count);
  // In the tree's own order, so that one search takes much the same path as the last.
  for (uint32_t place = 0; place < count; ++place) {
    if (place % 256 == 0) poll_interrupt();
    const uint32_t i = tree.view().members[place];
    const uint32_t found = shape_leaves().later_neighbours(tree.view(), place, neighbours.data());
    for (uint32_t n = 0; n < found; ++n) {
      const uint32_t j = neighbours[n];
      compare(sightings, lesser(i, j), greater(i, j), windows, threshold, pairs);
    }
    if (pairs.alike.size() + pairs.piece_and_whole.size() > kMostPairs) {
      throw std::invalid_argument(
          "over 2**26 pairs of detections overlap: run NMS on each tile first");
    }
  }
  sort_best_first(pairs.alike);
  sort_best_first(pairs.piece_and_whole);
  return pairs;
}

// Sets of sightings, each with at most one from any window. A set's leader is its best.
class Groups {
 public:
  Groups(const std::vector<Sighting>& sightings, int64_t windows)
      : sightings_(sightings), leaders_(sightings.size()), is_taken_(windows) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    next_ = leaders_;
  }

  uint32_t leader_of(uint32_t member) {
    while (leaders_[member] != member) {
      leaders_[member] = leaders_[leaders_[member]];
      member = leaders_[member];
    }
    return member;
  }

  bool is_alone(uint32_t member) const { return next_[member] == member; }

  void join_if_apart(uint32_t a, uint32_t b) {
    a = leader_of(a);
    b = leader_of(b);
    if (a == b || share_a_window(a, b)) return;
    leaders_[greater(a, b)] = lesser(a, b);
    std::swap(next_[a], next_[b]);  // which makes one ring of two
  }

 private:
  template <class Visit>
  void for_each_window(uint32_t leader, const Visit& visit) const {
    uint32_t member = leader;
    do {
      visit(sightings_[member].window);
      member = next_[member];
    } while (member != leader);
  }

  bool share_a_window(uint32_t a, uint32_t b) {
    bool shared = false;
    for_each_window(a, [&](uint32_t window) { is_taken_[window] = true; });
    for_each_window(b, [&](uint32_t window) { shared = shared || is_taken_[window]; });
    for_each_window(a, [&](uint32_t window) { is_taken_[window] = false; });
    return shared;
  }

  const std::vector<Sighting>& sightings_;
  std::vector<uint32_t> leaders_;
  std::vector<uint32_t> next_;  // a set's members form a ring
  std::vector<uint8_t> is_taken_;
};

}  // namespace

std::vector<Detection> merge_tiles(const Tiles& tiles, double threshold, bool agnostic) {
  if (tiles.count == 0) return {};
  std::vector<Sighting> sightings = sightings_of(tiles);
  if (sightings.empty()) return {};
  Groups groups(sightings, tiles.count);
  const Pairs pairs = agreeing_pairs(sightings, tiles.windows, threshold, agnostic);
  size_t done = 0;
  for (const Pair& pair : pairs.alike) {
    if (++done % 4096 == 0) poll_interrupt();
    groups.join_if_apart(pair.first, pair.second);
  }
  for (const Pair& pair : pairs.piece_and_whole) {
    if (++done % 4096 == 0) poll_interrupt();
    if (groups.is_alone(pair.first)) groups.join_if_apart(pair.first, pair.second);
  }

  // A leader takes the box of its best member that no seam cut, or else the union of them all.
  for (uint32_t i = 0; i < sightings.size(); ++i) {
    Sighting& leader = sightings[groups.leader_of(i)];
    const Sighting& member = sightings[i];
    if (&leader == &member || !leader.is_cut) continue;
    leader.seen = hull(leader.seen, member.seen);
    leader.detection.box = member.is_cut ? leader.seen : member.detection.box;
    leader.is_cut = member.is_cut;
  }
  std::vector<Detection> merged;
  for (uint32_t i = 0; i < sightings.size(); ++i) {
    if (groups.leader_of(i) == i) merged.push_back(sightings[i].detection);
  }
  return merged;
}

}  // namespace lagfast::cpu
