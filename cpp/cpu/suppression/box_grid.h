// Lays out an empty grid for the boxes that suppression will keep.
#pragma once

#include <algorithm>
#include <cmath>

#include "cpu/suppression/leaves.h"
#include "support/scratch.h"

namespace lagfast::suppression {

// The layout affects only speed. It is fitted to a sample, so a stray box does not stretch it.
template <class T, class Lanes>
class BoxGrid {
 public:
  template <class BoundsAt>
  BoxGrid(uint32_t boxes, const BoundsAt& bounds_at) {
    // With the usual ten candidates to an object, a cell's kept boxes then fit one bucket.
    const double cells = std::min(static_cast<double>(boxes) / 40, 1e7);
    view_.x = view_.y = {0, 0, 1};
    if (cells >= 4) {
      const size_t count = std::min<size_t>(boxes / 32 + 8, kMostInSample);
      Box<T> sample[kMostInSample];
      for (size_t i = 0; i < count; ++i)
        sample[i] = bounds_at(static_cast<uint32_t>(i * boxes / count));
      const Spread x = spread(sample, count, &Box<T>::x1, &Box<T>::x2);
      const Spread y = spread(sample, count, &Box<T>::y1, &Box<T>::y2);
      const double aspect = x.most_cells / y.most_cells;
      view_.x = x.axis(std::min(std::sqrt(cells * aspect), cells));
      view_.y = y.axis(cells / view_.x.cells);
    }
    view_.capacity = view_.x.cells * view_.y.cells + boxes / 6 + 4;
    view_.budget = 16 * int64_t{boxes} + 4096;
    buckets_ = Scratch<Lanes>(view_.capacity);
    links_ = Scratch<BucketLink>(view_.capacity);
    view_.buckets = buckets_.data();
    view_.links = links_.data();
  }

  const Grid<T, Lanes>& view() const { return view_; }

 private:
  static constexpr size_t kMostInSample = 256;

  struct Spread {
    double low, length;
    double most_cells;  // smaller cells would only hold more copies of each box

    GridAxis<T> axis(double wanted) const {
      const int cells = static_cast<int>(std::clamp(wanted + 0.5, 1.0, most_cells));
      return {static_cast<T>(low), static_cast<T>(std::min(cells / length, 1e30)), cells};
    }
  };

  static Spread spread(const Box<T>* sample, size_t count, T Box<T>::* from, T Box<T>::* to) {
    const size_t trimmed = count / 32;
    double centres[kMostInSample] = {}, sides[kMostInSample] = {};
    for (size_t i = 0; i < count; ++i) {
      const Box<T>& box = sample[i];
      centres[i] = box.*from / 2 + box.*to / 2;
      sides[i] = box.*to - box.*from;
    }
    const auto nth = [&](double* values, size_t rank) {
      std::nth_element(values, values + rank, values + count);
      return values[rank];
    };
    const double low = nth(centres, trimmed);
    const double length = std::clamp(nth(centres, count - 1 - trimmed) - low, 1e-30, 1e300);
    return {low, length, std::clamp(length / std::max(nth(sides, count / 2), 1e-30), 1.0, 1e7)};
  }

  Scratch<Lanes> buckets_;
  Scratch<BucketLink> links_;
  Grid<T, Lanes> view_{};
};

}  // namespace lagfast::suppression
