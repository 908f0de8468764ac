// Decoding, IoU of boxes, and suppression.
#include <pybind11/stl.h>

#include <numeric>
#include <string_view>

#include "arrays.h"
#include "ops/detect.h"
#include "ops/iou.h"
#include "structs.h"

namespace lagfast::bindings {
namespace {

using Levels = std::vector<const Level*>;

// Each anchor of each level is a slab.
Predictions predictions_of(const py::list& arrays, const Levels& levels, RowFormat format,
                           int64_t images) {
  Predictions predictions{{}, format, images};
  for (size_t j = 0; j < levels.size(); ++j) {
    const Level& level = *levels[j];
    const int64_t elements = int64_t{level.rows} * channels(format);
    Slab slab{};
    slab.half = level.half;
    slab.image_step = elements * static_cast<int64_t>(level.anchors.size());
    slab.row_step = level.planar ? 1 : channels(format);
    slab.channel_step = level.planar ? level.rows : 1;
    slab.rows = level.rows;
    slab.grid_width = level.grid_width;
    slab.stride = level.stride;
    slab.scale_xy = level.scale_xy;
    const char* data = data_of<const char>(arrays[j]);
    for (const auto& [w, h] : level.anchors) {
      slab.data = data;
      slab.first_row = predictions.rows();
      slab.anchor = {w, h};
      predictions.slabs.push_back(slab);
      if (images > 0) data += elements * (level.half ? 2 : 4);
    }
  }
  return predictions;
}

// Lets an op, which runs without the GIL, make its result.
template <class T>
Reserve<T> into(py::object& result, py::ssize_t columns = 0) {
  return [&result, columns](int64_t rows) {
    return with_lock([&] {
      result = columns ? empty_array<T>({rows, columns}) : empty_array<T>({rows});
      return data_of<T>(result);
    });
  };
}

BoxFormat format_named(std::string_view name) {
  if (name == "cxcywhr") return BoxFormat::cxcywhr;
  if (name == "xywhr") return BoxFormat::xywhr;
  return name == "xyxyxyxy" ? BoxFormat::xyxyxyxy : BoxFormat::xyxy;
}

py::object py_box_iou(py::handle first, py::handle second, std::string_view format, bool is_double,
                      const std::vector<py::ssize_t>& shape /* (..., rows, columns) */) {
  const BoxArray rows{address_of(first), shape.end()[-2], format_named(format), is_double};
  const BoxArray columns{address_of(second), shape.back(), rows.format, is_double};
  py::object result = is_double ? empty_array<double>(shape) : empty_array<float>(shape);
  const int64_t batch =
      std::accumulate(shape.begin(), shape.end() - 2, int64_t{1}, std::multiplies());
  void* ious = address_of(result);
  if (rows.count > 0 && columns.count > 0) run([&] { box_iou(rows, columns, batch, ious); });
  return result;
}

py::object py_nms(py::handle boxes, py::handle scores, py::handle labels, std::string_view format,
                  bool double_boxes, bool double_scores, double threshold) {
  const ScoredBoxes input{{address_of(boxes), length_of(boxes), format_named(format), double_boxes},
                          address_of(scores),
                          labels.is_none() ? nullptr : data_of<const int64_t>(labels),
                          double_scores};
  py::object result;
  run([&] { nms(input, threshold, into<int64_t>(result)); });
  return result;
}

py::tuple py_decode(const py::list& arrays, const Levels& levels, RowFormat format,
                    int64_t images) {
  const Predictions predictions = predictions_of(arrays, levels, format, images);
  py::object result = empty_array<float>({images, predictions.rows(), channels(format)});
  float* rows = data_of<float>(result);
  const bool had_sigmoid = run([&] { return decode(predictions, rows); });
  return py::make_tuple(result, had_sigmoid);
}

py::tuple py_detect(const py::list& arrays, const Levels& levels, RowFormat format, int64_t images,
                    float confidence, double iou_threshold, bool multi_label, bool agnostic,
                    std::vector<uint8_t> wanted, int max_detections, bool with_rows) {
  const Predictions predictions = predictions_of(arrays, levels, format, images);
  const DetectSettings settings{confidence, iou_threshold,     multi_label,
                                agnostic,   std::move(wanted), max_detections};
  py::object result, rows = py::none();
  const auto reserve = into<float>(result, kDetectionColumns + format.masks);
  const auto reserve_rows = with_rows ? into<int64_t>(rows) : nullptr;
  const Detected found = run([&] { return detect(predictions, settings, reserve, reserve_rows); });
  return py::make_tuple(result, rows, found.counts, found.best_score, found.had_sigmoid);
}

}  // namespace

void bind_detection(py::module_& module) {
  module.def("box_iou", py_box_iou);
  module.def("nms", py_nms);
  module.def("decode", py_decode);
  module.def("detect", py_detect);
}

}  // namespace lagfast::bindings
