#include "search/coverage.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "formulas/evolution.h"
#include "search/size_lattice.h"
#include "support/interrupt.h"

namespace lagfast {
namespace {

using lattice::kSteps;
using lattice::size_at_place;

constexpr int kMostMoves = 64;
constexpr int64_t kWholeClass = 1 << 28;  // shares of a class are counted in fixed point

// A class's boxes in one cell of the lattice. They count as matched only if all of the cell is.
struct Bin {
  int w, h;  // steps
  lattice::Reach w_reach, h_reach;
  int64_t boxes;
  int64_t share;  // of its class
  int matches;    // how many anchors match it
};

struct BinnedClass {
  std::vector<Bin> bins;
  int64_t share_of_a_box;
  Quota quota;
};

struct Anchor {
  Size size;
  int layer;
  bool counts;  // toward the quotas
};

// First the boxes that classes lack of their old recall, then how far low classes are from a good
// one.
using Shortfall = std::pair<int64_t, int64_t>;

struct Move {
  Shortfall left;
  int layers_crossed;
  int64_t use;
  size_t anchor;
  Size to;

  bool operator<(const Move& other) const {
    return std::tie(left, layers_crossed, use) <
           std::tie(other.left, other.layers_crossed, other.use);
  }
};

float area(Size size) { return size.w * size.h; }

bool is_smaller(Size a, Size b) { return std::pair(area(a), a.w) < std::pair(area(b), b.w); }

int64_t missing(int64_t quota, int64_t matched) { return std::max<int64_t>(quota - matched, 0); }

Shortfall shortfall_of(const BinnedClass& own, int64_t matched) {
  return {missing(own.quota.owed, matched),
          missing(own.quota.wanted, matched) * own.share_of_a_box};
}

int64_t matched(const BinnedClass& own) {
  int64_t boxes = 0;
  for (const Bin& bin : own.bins) boxes += bin.matches > 0 ? bin.boxes : 0;
  return boxes;
}

void append_unmatched(const BinnedClass& own, std::vector<lattice::Catch>& catches) {
  for (const Bin& bin : own.bins) {
    if (bin.matches == 0) catches.push_back({bin.w_reach, bin.h_reach, bin.boxes});
  }
}

class Coverage {
 public:
  Coverage(const std::vector<ClassOfBoxes>& classes, const std::vector<std::vector<Size>>& layers,
           const CoverageRules& rules)
      : rules_(rules) {
    for (const ClassOfBoxes& own : classes) classes_.push_back(binned(own));
    for (size_t j = 0; j < layers.size(); ++j) {
      for (const Size size : layers[j]) {
        anchors_.push_back({size, static_cast<int>(j), !rules.afresh});
        count_matches(anchors_.back(), 1);
      }
    }
  }

  // Returns whether a move helped.
  bool improve() {
    const Shortfall now = shortfall();
    if (now == Shortfall{}) return false;
    std::optional<Move> best;
    for (size_t k = 0; k < anchors_.size(); ++k) {
      poll_interrupt();
      const Move move = best_move_of(k);
      if (!best || move < *best) best = move;
    }
    if (best->left >= now) return false;
    make(*best);
    return true;
  }

  std::vector<std::vector<Size>> layers(size_t count) const {
    std::vector<std::vector<Size>> result(count);
    for (const Anchor& anchor : anchors_) result[anchor.layer].push_back(anchor.size);
    for (auto& layer : result) std::sort(layer.begin(), layer.end(), is_smaller);
    return result;
  }

 private:
  BinnedClass binned(const ClassOfBoxes& given) {
    const std::vector<Cell> cells = summarise(given.boxes, Layering{}, lattice::kGrid);
    const int64_t share_of_a_box = divide_up(kWholeClass, std::max<int64_t>(given.boxes.count, 1));
    BinnedClass own{{}, share_of_a_box, given.quota};
    for (const Cell& cell : cells) {
      const SizePoint corner = corner_of_key(cell.key, lattice::kGrid);
      const int w = lattice::step_of(corner.w), h = lattice::step_of(corner.h);
      const int64_t boxes = static_cast<int64_t>(cell.count);
      own.bins.push_back({w, h, reach_of(w), reach_of(h), boxes, boxes * share_of_a_box, 0});
    }
    return own;
  }

  lattice::Reach reach_of(int step) {
    const auto [place, is_new] = reaches_.try_emplace(step);
    if (is_new) place->second = lattice::reach_of(step, rules_.threshold);
    return place->second;
  }

  bool matches(Size anchor, const Bin& bin) const {
    return lattice::matches_step(anchor.w, bin.w, rules_.threshold) &&
           lattice::matches_step(anchor.h, bin.h, rules_.threshold);
  }

  void count_matches(const Anchor& anchor, int sign) {
    if (!anchor.counts) return;
    for (BinnedClass& own : classes_) {
      for (Bin& bin : own.bins) bin.matches += sign * matches(anchor.size, bin);
    }
  }

  int64_t matched_in_all() const {
    int64_t boxes = 0;
    for (const BinnedClass& own : classes_) boxes += matched(own);
    return boxes;
  }

  Shortfall shortfall() const {
    Shortfall total{missing(rules_.owed_in_all, matched_in_all()), 0};
    for (const BinnedClass& own : classes_) {
      const auto [owed, wanted] = shortfall_of(own, matched(own));
      total = {total.first + owed, total.second + wanted};
    }
    return total;
  }

  // What would be left with one more anchor, for each place that it could have.
  std::vector<Shortfall> shortfall_by_place() const {
    std::vector<Shortfall> left(kSteps * kSteps, shortfall());
    std::vector<lattice::Catch> catches;
    for (const BinnedClass& own : classes_) {
      const int64_t boxes = matched(own);
      const Shortfall before = shortfall_of(own, boxes);
      if (before == Shortfall{}) continue;
      catches.clear();
      append_unmatched(own, catches);
      lattice::for_each_place(catches, [&](int place, int64_t gained) {
        const Shortfall after = shortfall_of(own, boxes + gained);
        left[place].first -= before.first - after.first;
        left[place].second -= before.second - after.second;
      });
    }
    if (const int64_t owed = missing(rules_.owed_in_all, matched_in_all())) {
      catches.clear();
      for (const BinnedClass& own : classes_) append_unmatched(own, catches);
      lattice::for_each_place(
          catches, [&](int place, int64_t gained) { left[place].first -= std::min(gained, owed); });
    }
    return left;
  }

  // The middle of the boxes that an anchor would rescue, with each class weighted equally.
  Size middle_of_rescued(Size anchor) const {
    int64_t weight = 0, w = 0, h = 0;
    for (const BinnedClass& own : classes_) {
      for (const Bin& bin : own.bins) {
        if (bin.matches > 0 || !matches(anchor, bin)) continue;
        weight += bin.share;
        w += bin.share * (bin.w + lattice::kFirstStep);
        h += bin.share * (bin.h + lattice::kFirstStep);
      }
    }
    if (weight == 0) return anchor;
    const auto side = [&](int64_t sum) {
      return lattice::side_at(static_cast<int>(divide_up(sum, weight)) - lattice::kFirstStep);
    };
    return {side(w), side(h)};
  }

  // Many places meet the quotas equally well. Takes the one nearest to the boxes that it rescues.
  Size best_fitting(const std::vector<Shortfall>& left, int one_best) const {
    const Size ideal = bounded(middle_of_rescued(size_at_place(one_best)), {0, rules_.least_area});
    Size best = size_at_place(one_best);
    for (int i = 0; i < kSteps * kSteps; ++i) {
      const Size size = size_at_place(i);
      if (left[i] == left[one_best] && size_iou(size, ideal) > size_iou(best, ideal)) best = size;
    }
    return best;
  }

  // How much the classes' fit would lose without this anchor.
  int64_t use_of(size_t k) const {
    int64_t loss = 0;
    for (const BinnedClass& own : classes_) {
      for (const Bin& bin : own.bins) {
        if (!matches(anchors_[k].size, bin)) continue;
        const Size box{lattice::side_at(bin.w), lattice::side_at(bin.h)};
        float others = 0;
        for (size_t i = 0; i < anchors_.size(); ++i) {
          if (i != k) others = std::max(others, size_ratio(box, anchors_[i].size));
        }
        const float lead = std::max(size_ratio(box, anchors_[k].size) - others, 0.0f);
        loss += static_cast<int64_t>(lead * static_cast<float>(bin.share));
      }
    }
    return loss;
  }

  // The layer that has the anchor of the nearest area.
  int layer_for(Size size) const {
    const auto nearness = [&](const Anchor& anchor) {
      return std::min(area(size), area(anchor.size)) / std::max(area(size), area(anchor.size));
    };
    return std::max_element(
               anchors_.begin(), anchors_.end(),
               [&](const Anchor& a, const Anchor& b) { return nearness(a) < nearness(b); })
        ->layer;
  }

  Move best_move_of(size_t k) {
    count_matches(anchors_[k], -1);
    const std::vector<Shortfall> left = shortfall_by_place();
    const auto least = std::min_element(left.begin(), left.end());
    const Size to = best_fitting(left, static_cast<int>(least - left.begin()));
    count_matches(anchors_[k], 1);
    return {*least, std::abs(layer_for(to) - anchors_[k].layer), use_of(k), k, to};
  }

  void make(const Move& move) {
    Anchor& moved = anchors_[move.anchor];
    const int home = layer_for(move.to);
    count_matches(moved, -1);
    moved = {move.to, moved.layer, true};
    count_matches(moved, 1);
    // The anchor moves to its layer one layer at a time. Each gives one anchor back, to keep its
    // count.
    while (moved.layer != home) {
      const int step = home > moved.layer ? 1 : -1;
      Anchor* nearest = nullptr;
      for (Anchor& other : anchors_) {
        if (other.layer != moved.layer + step) continue;
        if (!nearest || is_smaller(other.size, nearest->size) == (step > 0)) nearest = &other;
      }
      std::swap(moved.layer, nearest->layer);
    }
  }

  CoverageRules rules_;
  std::map<int, lattice::Reach> reaches_;
  std::vector<BinnedClass> classes_;
  std::vector<Anchor> anchors_;
};

}  // namespace

std::vector<std::vector<Size>> cover(const std::vector<ClassOfBoxes>& classes,
                                     const std::vector<std::vector<Size>>& layers,
                                     const CoverageRules& rules) {
  Coverage coverage(classes, layers, rules);
  int moves = 0;
  while (moves < kMostMoves && coverage.improve()) ++moves;
  return coverage.layers(layers.size());
}

}  // namespace lagfast
