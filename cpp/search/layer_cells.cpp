#include "search/layer_cells.h"

#include <algorithm>
#include <cmath>

#include "formulas/tree_keys.h"
#include "support/radix_sort.h"

namespace lagfast {
namespace {

uint32_t rounded_mean(uint64_t sum, uint64_t count) {
  return static_cast<uint32_t>((sum + count / 2) / count);
}

struct Node {
  double error;  // grows with its boxes and its extent
  int begin, end;
  int bit;  // the highest in which its points' codes differ

  // A total order, so that every standard library's heap pops alike.
  bool operator<(const Node& other) const {
    return error != other.error ? error < other.error : begin < other.begin;
  }
};

}  // namespace

std::vector<LayerCells> LayerCells::split(const std::vector<Cell>& cells, int layers) {
  std::vector<Point> points;
  points.reserve(cells.size());
  uint32_t lowest = UINT32_MAX;
  for (const Cell& cell : cells) {
    const SizePoint centroid{rounded_mean(cell.w_sum, cell.count),
                             rounded_mean(cell.h_sum, cell.count)};
    points.push_back({0, centroid, static_cast<uint32_t>(cell.count), band_of_key(cell.key)});
    lowest = std::min({lowest, centroid.w, centroid.h});
  }
  // Counting from the lowest octave gives boxes scaled by a power of two the same tree. The band
  // makes codes distinct, and so the order independent of how the cells came.
  const uint32_t origin = lowest >> kMantissaBits << kMantissaBits;
  constexpr int kShift = kMantissaBits - kMaxGridBits;
  for (Point& point : points) {
    const uint64_t code =
        morton_code((point.centroid.w - origin) >> kShift, (point.centroid.h - origin) >> kShift);
    point.order = code << 5 | static_cast<uint64_t>(point.band);
  }
  radix_sort(points, [](const Point& point) { return point.order; });

  std::vector<LayerCells> result(std::max(layers, 1));
  for (size_t layer = 0; layer < result.size(); ++layer) {
    LayerCells& own = result[layer];
    for (const Point& point : points) {
      if (!layer_holds(static_cast<int>(layer), point.band)) continue;
      const Total before = own.totals_.back();
      const uint64_t count = point.count;
      own.points_.push_back(point);
      own.totals_.push_back({before.count + count, before.w + count * point.centroid.w,
                             before.h + count * point.centroid.h});
    }
  }
  return result;
}

double LayerCells::effective_cells() const {
  double squares = 0;
  for (const Point& point : points_) squares += static_cast<double>(point.count) * point.count;
  return static_cast<double>(boxes()) * static_cast<double>(boxes()) / squares;
}

void LayerCells::append_centroid(int begin, int end, WeightedSizes& sizes) const {
  const Total &low = totals_[begin], &high = totals_[end];
  const uint64_t count = high.count - low.count;
  const Size size =
      size_of({rounded_mean(high.w - low.w, count), rounded_mean(high.h - low.h, count)});
  sizes.w.push_back(size.w);
  sizes.h.push_back(size.h);
  sizes.weight.push_back(
      static_cast<float>(static_cast<double>(count) / static_cast<double>(boxes()) * kTotalWeight));
}

std::vector<WeightedSizes> LayerCells::coarsened(const std::vector<int>& budgets) const {
  const int count = static_cast<int>(points_.size());
  std::vector<Node> heap;
  const auto push = [&](int begin, int end) {
    Node node{0, begin, end, 0};
    if (end - begin > 1) {
      node.bit = std::ilogb(static_cast<double>(points_[begin].order ^ points_[end - 1].order));
      const double area = static_cast<double>(uint64_t{1} << node.bit);
      node.error = static_cast<double>(totals_[end].count - totals_[begin].count) * std::sqrt(area);
    }
    heap.push_back(node);
    std::push_heap(heap.begin(), heap.end());
  };
  push(0, count);

  std::vector<WeightedSizes> levels;
  for (const int budget : budgets) {
    std::vector<char> begins_node(count + 1, budget >= count);
    if (budget < count) {
      while (static_cast<int>(heap.size()) < budget) {
        std::pop_heap(heap.begin(), heap.end());
        const Node node = heap.back();
        heap.pop_back();
        const auto upper = std::partition_point(
            points_.begin() + node.begin, points_.begin() + node.end,
            [&](const Point& point) { return !(point.order >> node.bit & 1); });
        const int middle = static_cast<int>(upper - points_.begin());
        push(node.begin, middle);
        push(middle, node.end);
      }
      for (const Node& node : heap) begins_node[node.end] = true;
    }
    WeightedSizes& sizes = levels.emplace_back();
    for (int begin = 0, end = 1; end <= count; ++end) {
      if (!begins_node[end]) continue;
      append_centroid(begin, end, sizes);
      begin = end;
    }
  }
  return levels;
}

}  // namespace lagfast
