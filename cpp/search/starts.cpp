#include "search/starts.h"

#include <algorithm>
#include <cmath>

#include "search/ratio_kmeans.h"

namespace lagfast {
namespace {

double variance(const std::vector<float>& values, const std::vector<float>& weights) {
  double mean = 0, squares = 0;
  for (size_t i = 0; i < values.size(); ++i) mean += double{weights[i]} / kTotalWeight * values[i];
  for (size_t i = 0; i < values.size(); ++i) {
    squares += double{weights[i]} / kTotalWeight * (values[i] - mean) * (values[i] - mean);
  }
  return squares;
}

}  // namespace

std::vector<Size> paper_start(const LayerCells& cells, int anchors, float diagonal,
                              int ratio_bits) {
  std::vector<float> centres;
  if (cells.boxes() > 10u * anchors) centres = ratio_centres(cells, anchors, ratio_bits);
  const bool clustered = static_cast<int>(centres.size()) == anchors;
  std::vector<Size> sizes;
  for (int k = 0; k < anchors; ++k) {
    const float even = static_cast<float>(2 * k + 1 - anchors) / std::max(anchors - 1.0f, 1.0f);
    sizes.push_back(size_at(clustered ? centres[k] : even, diagonal));
  }
  return sizes;
}

std::vector<Size> kmeans_start(const WeightedSizes& cells, int anchors, uint64_t key) {
  constexpr int kMostIterations = 30;
  // Multiplying by the other side's variance ranks as dividing by one's own, and 0 does no harm.
  double w_scale = variance(cells.h, cells.weight), h_scale = variance(cells.w, cells.weight);
  if (w_scale == 0 || h_scale == 0) w_scale = h_scale = 1;
  std::vector<Size> centres = scattered_start(cells, anchors, key);
  std::vector<int> owner(cells.count(), -1);
  bool moved = true;
  for (int iteration = 0; moved && iteration < kMostIterations; ++iteration) {
    moved = false;
    std::vector<double> weight(anchors), w(anchors), h(anchors);
    for (int i = 0; i < cells.count(); ++i) {
      int nearest = 0;
      double least = INFINITY;
      for (int k = 0; k < anchors; ++k) {
        const double dw = cells.w[i] - centres[k].w, dh = cells.h[i] - centres[k].h;
        const double distance = dw * dw * w_scale + dh * dh * h_scale;
        nearest = distance < least ? k : nearest;
        least = std::min(least, distance);
      }
      moved |= owner[i] != nearest;
      owner[i] = nearest;
      weight[nearest] += cells.weight[i];
      w[nearest] += double{cells.weight[i]} * cells.w[i];
      h[nearest] += double{cells.weight[i]} * cells.h[i];
    }
    for (int k = 0; k < anchors; ++k) {
      if (weight[k] == 0) continue;
      centres[k] = {static_cast<float>(w[k] / weight[k]), static_cast<float>(h[k] / weight[k])};
    }
  }
  return centres;
}

std::vector<Size> scattered_start(const WeightedSizes& cells, int anchors, uint64_t key) {
  std::vector<Size> sizes;
  std::vector<int32_t> misfit(cells.weight.size());
  for (int i = 0; i < cells.count(); ++i) misfit[i] = static_cast<int32_t>(cells.weight[i]);
  for (int k = 0; k < anchors; ++k) {
    int total = 0;
    for (const int32_t share : misfit) total += share;
    int chosen = 0;
    for (int left = random_below(derive(key, k), total);
         chosen + 1 < cells.count() && left >= misfit[chosen]; ++chosen) {
      left -= misfit[chosen];
    }
    const Size anchor = sizes.emplace_back(cells[chosen]);
    for (int i = 0, count = cells.count(); i < count; ++i) {
      const float gap = 1 - size_iou(cells[i], anchor);
      misfit[i] = std::min(misfit[i], static_cast<int32_t>(gap * cells.weight[i]));
    }
  }
  return sizes;
}

}  // namespace lagfast
