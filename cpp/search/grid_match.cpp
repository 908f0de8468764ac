#include "search/grid_match.h"

#include <algorithm>
#include <cmath>

namespace lagfast {
namespace {

// A Fibonacci lattice over one cell of the coarsest grid. Its count is odd, so it falls on a grid
// of half the stride as the same even lattice.
constexpr int kPlaces = 233, kLatticeStep = 144;
constexpr SizeGrid kCells{4, false};

// From each place to the nearest anchor of one layer.
struct Distances {
  float x[kPlaces], y[kPlaces];
};

Distances distances_to(double stride, double period) {
  const auto distance = [&](int step) {
    return static_cast<float>(std::fabs(std::remainder(period * step / kPlaces, stride)));
  };
  Distances distances;
  for (int i = 0; i < kPlaces; ++i) {
    distances.x[i] = distance(i);
    distances.y[i] = distance(i * kLatticeStep % kPlaces);
  }
  return distances;
}

// For each place, 1 if the box is matched there.
using Hits = std::array<int, kPlaces>;

// Returns whether the box reaches an anchor even on its centre. If not, `hits` is not written.
bool find_hits(Size box, const AnchorGrid& layer, const Distances& apart, float threshold,
               Hits& hits) {
  bool is_reached = false;
  for (const Size anchor : layer.anchors) {
    const float needed = threshold / (1 + threshold) * (box.w * box.h + anchor.w * anchor.h);
    const Size most{lesser(box.w, anchor.w), lesser(box.h, anchor.h)};
    if (most.w * most.h < needed) continue;
    if (!is_reached) hits.fill(0);
    is_reached = true;
    const Size touching{(box.w + anchor.w) / 2, (box.h + anchor.h) / 2};
    for (int i = 0; i < kPlaces; ++i) {
      const float across = clamped(touching.w - apart.x[i], 0.0f, most.w);
      hits[i] |= across * lesser(touching.h - apart.y[i], most.h) >= needed;
    }
  }
  return is_reached;
}

// Integers, so that the order of the cells does not matter.
struct Share {
  uint64_t hits = 0, boxes = 0;

  void add(const Cell& cell, int places) {
    hits += cell.count * places;
    boxes += cell.count;
  }

  double value() const {
    return static_cast<double>(hits) / static_cast<double>(std::max<uint64_t>(boxes, 1) * kPlaces);
  }
};

Size centroid_of(const Cell& cell) {
  const auto mean = [&](uint64_t sum) {
    return bit_cast<float>(static_cast<uint32_t>(sum / cell.count));
  };
  return {mean(cell.w_sum), mean(cell.h_sum)};
}

// COCO's size at the cell's least corner, with 0, or its greatest, with 1.
int size_at_corner(const Cell& cell, uint32_t corner) {
  const SizePoint least = corner_of_key(cell.key, kCells);
  const uint32_t step = corner << (kMantissaBits - kCells.bits);
  return coco_size({bit_cast<float>(least.w + step), bit_cast<float>(least.h + step)});
}

}  // namespace

GridMatch match_on_grids(SizeList boxes, const std::vector<AnchorGrid>& layers, float threshold) {
  float period = 0;
  for (const AnchorGrid& layer : layers) period = greater(period, layer.stride);
  std::vector<Distances> distances;
  for (const AnchorGrid& layer : layers) distances.push_back(distances_to(layer.stride, period));

  // A cell counts for the size of its centroid. A size whose few boxes all lie in cells on its
  // border would then have no figure, so those cells are summed as well.
  Share all, by_size[kCocoSizes], touching[kCocoSizes];
  std::vector<Share> by_layer(layers.size());
  for (const Cell& cell : summarise(boxes, Layering{}, kCells)) {
    const Size box = centroid_of(cell);
    Hits on_any{}, on_layer;
    int places = 0;
    for (size_t j = 0; j < layers.size(); ++j) {
      int own = 0;
      if (find_hits(box, layers[j], distances[j], threshold, on_layer)) {
        places = 0;
        for (int i = 0; i < kPlaces; ++i) {
          own += on_layer[i];
          places += on_any[i] |= on_layer[i];
        }
      }
      by_layer[j].add(cell, own);
    }
    all.add(cell, places);
    by_size[coco_size(box)].add(cell, places);
    for (int size = size_at_corner(cell, 0); size <= size_at_corner(cell, 1); ++size) {
      touching[size].add(cell, places);
    }
  }

  GridMatch result{all.value(), {}, {}};
  for (int size = 0; size < kCocoSizes; ++size) {
    result.by_size[size] = (by_size[size].boxes ? by_size : touching)[size].value();
  }
  for (const Share& share : by_layer) result.by_layer.push_back(share.value());
  return result;
}

}  // namespace lagfast
