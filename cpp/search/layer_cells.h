// The summary as the search sees it: each layer's cells, at whatever coarseness a stage can afford.
#pragma once

#include <vector>

#include "ops/evolve.h"
#include "ops/summary.h"

namespace lagfast {

class LayerCells {
 public:
  struct Point {
    uint64_t order;  // Morton code of the centroid
    SizePoint centroid;
    uint32_t count;
    int band;
  };

  // Splits a summary into layers. With no layering, one layer holds every box.
  static std::vector<LayerCells> split(const std::vector<Cell>& cells, int layers);

  const std::vector<Point>& points() const { return points_; }
  uint64_t boxes() const { return totals_.back().count; }

  // The number of cells there would be if all were as full as a typical box finds its own.
  double effective_cells() const;

  // For each of the ascending budgets, at most that many centroids: finest where boxes are densest.
  std::vector<WeightedSizes> coarsened(const std::vector<int>& budgets) const;

 private:
  struct Total {
    uint64_t count, w, h;
  };

  void append_centroid(int begin, int end, WeightedSizes& sizes) const;

  std::vector<Point> points_;         // in Morton order, so a quadtree's node is a range
  std::vector<Total> totals_ = {{}};  // over the points before each index
};

inline Size size_of(SizePoint point) {
  return {bit_cast<float>(point.w), bit_cast<float>(point.h)};
}

}  // namespace lagfast
