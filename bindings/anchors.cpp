// Finding and scoring anchors.
#include <pybind11/stl.h>

#include <array>
#include <optional>
#include <string>
#include <tuple>

#include "arrays.h"
#include "ops/score.h"
#include "search/coverage.h"
#include "search/grid_match.h"
#include "search/ratio_kmeans.h"
#include "search/search.h"

namespace lagfast::bindings {
namespace {

using Layers = std::vector<std::vector<std::array<float, 2>>>;

SizeList sizes_of(py::handle array) { return {data_of<const Size>(array), length_of(array)}; }

Objective objective_of(const std::string& metric, float threshold) {
  return {metric == "iou" ? Metric::iou : Metric::ratio, threshold};
}

Layering layering_of(const std::vector<double>& diagonals) {
  Layering layering{};
  for (const double diagonal : diagonals) {
    layering.squared_diagonals[layering.layers++] = static_cast<float>(diagonal * diagonal);
  }
  return layering;
}

py::tuple py_census(py::handle array) {
  const SizeList boxes = sizes_of(array);
  const Census census = run([&] { return take_census(boxes); });
  std::optional<int64_t> first_invalid;
  if (census.first_invalid != kNoRow) first_invalid = census.first_invalid;
  return py::make_tuple(first_invalid, census.with_area, census.normalised);
}

// For each of up to kMaxLayers ascending sides, the boxes whose diagonal is at most that square's.
std::vector<uint64_t> py_count_within(py::handle array, const std::vector<float>& sides) {
  const SizeList boxes = sizes_of(array);
  Layering borders{};
  for (const float side : sides) borders.squared_diagonals[borders.layers++] = 2 * side * side;
  std::vector<uint64_t> counts(sides.size());
  for (const Cell& cell : run([&] { return summarise(boxes, borders, {0, false}); })) {
    for (size_t j = band_of_key(cell.key) / 2; j < counts.size(); ++j) counts[j] += cell.count;
  }
  return counts;
}

py::object py_wh_iou(py::handle box_array, py::handle anchor_array) {
  const SizeList boxes = sizes_of(box_array), anchors = sizes_of(anchor_array);
  py::object result = empty_array<float>({boxes.count, anchors.count});
  float* ious = data_of<float>(result);
  run([&] { back_end::wh_iou(boxes, anchors, ious); });
  return result;
}

std::vector<float> py_ratio_kmeans(py::handle array, int k) {
  const SizeList boxes = sizes_of(array);
  return run([&] { return ratio_kmeans(boxes, k); });
}

py::object py_fitness(py::handle array, int64_t with_area, py::handle anchors, int anchors_each,
                      const std::string& metric, float threshold) {
  const SizeList boxes = sizes_of(array), all = sizes_of(anchors);
  const Population population{all.sizes, all.count / anchors_each, anchors_each};
  py::object result = empty_array<double>({population.candidates});
  double* means = data_of<double>(result);
  run([&] { fitness(boxes, with_area, population, objective_of(metric, threshold), means); });
  return result;
}

Layers as_pairs(const std::vector<std::vector<Size>>& layers) {
  Layers pairs;
  for (const auto& layer : layers) {
    pairs.emplace_back();
    for (const Size size : layer) pairs.back().push_back({size.w, size.h});
  }
  return pairs;
}

std::vector<std::vector<Size>> as_sizes(const Layers& pairs) {
  std::vector<std::vector<Size>> layers;
  for (const auto& layer : pairs) {
    layers.emplace_back();
    for (const auto& [w, h] : layer) layers.back().push_back({w, h});
  }
  return layers;
}

Layers py_search(py::handle array, const std::vector<double>& diagonals,
                 const std::vector<int>& counts, const std::string& metric, float threshold,
                 float least_side, float least_area, int64_t generations, uint64_t seed) {
  const SizeList boxes = sizes_of(array);
  const Floor floor{least_side, least_area};
  const SearchSettings settings{objective_of(metric, threshold), floor, generations, seed};
  const Layering layering = layering_of(diagonals);
  return as_pairs(run([&] { return search_anchors(boxes, layering, counts, settings); }));
}

Layers py_cover(const std::vector<std::tuple<py::object, int64_t, int64_t>>& quotas,
                int64_t owed_in_all, const Layers& pairs, float threshold, float least_area,
                bool afresh) {
  std::vector<ClassOfBoxes> classes;
  for (const auto& [array, owed, wanted] : quotas) {
    classes.push_back({sizes_of(array), {owed, wanted}});
  }
  const auto layers = as_sizes(pairs);
  const CoverageRules rules{owed_in_all, threshold, least_area, afresh};
  return as_pairs(run([&] { return cover(classes, layers, rules); }));
}

py::tuple py_tally(py::handle array, const std::vector<double>& diagonals, const Layers& layers,
                   const std::string& metric, float threshold) {
  const SizeList boxes = sizes_of(array);
  LayeredAnchors anchors{layering_of(diagonals), {}, {}};
  for (size_t j = 0; j < layers.size(); ++j) {
    int end = anchors.first[j];
    for (const auto& [w, h] : layers[j]) anchors.sizes[end++] = {w, h};
    anchors.first[j + 1] = end;
  }
  const Tally totals = run([&] { return tally(boxes, anchors, objective_of(metric, threshold)); });

  const auto real = [](uint64_t fixed) { return mean_of_fixed(fixed, 1); };
  py::list by_size, by_layer;
  for (const auto& size : totals.by_size) {
    by_size.append(py::make_tuple(size.boxes, size.recalled, size.matches, real(size.best_iou),
                                  real(size.fitness)));
  }
  for (size_t j = 0; j < layers.size(); ++j) {
    const std::vector<uint64_t> wins(totals.wins + anchors.first[j],
                                     totals.wins + anchors.first[j + 1]);
    by_layer.append(py::make_tuple(real(totals.layer_fitness[j]), totals.layer_trained[j], wins));
  }
  return py::make_tuple(by_size, by_layer);
}

py::tuple py_match_on_grids(py::handle array, const Layers& pairs,
                            const std::vector<float>& strides, float threshold) {
  const SizeList boxes = sizes_of(array);
  const auto anchors = as_sizes(pairs);
  std::vector<AnchorGrid> layers;
  for (size_t j = 0; j < strides.size(); ++j) layers.push_back({anchors[j], strides[j]});
  const GridMatch match = run([&] { return match_on_grids(boxes, layers, threshold); });
  return py::make_tuple(match.all, match.by_size, match.by_layer);
}

}  // namespace

void bind_anchors(py::module_& module) {
  module.def("census", py_census);
  module.def("count_within", py_count_within);
  module.def("wh_iou", py_wh_iou);
  module.def("ratio_kmeans", py_ratio_kmeans);
  module.def("fitness", py_fitness);
  module.def("search", py_search);
  module.def("cover", py_cover);
  module.def("tally", py_tally);
  module.def("match_on_grids", py_match_on_grids);
}

}  // namespace lagfast::bindings
