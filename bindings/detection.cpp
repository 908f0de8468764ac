// Decoding, IoU of boxes, and suppression.
#include <pybind11/stl.h>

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
    const py::gil_scoped_acquire gil;
    result = columns ? empty_array<T>({rows, columns}) : empty_array<T>({rows});
    return data_of<T>(result);
  };
}

template <class T>
py::object py_box_iou(py::handle first, py::handle second) {
  const BoxList<T> rows{data_of<const Box<T>>(first), length_of(first)};
  const BoxList<T> columns{data_of<const Box<T>>(second), length_of(second)};
  py::object result = empty_array<T>({rows.count, columns.count});
  T* ious = data_of<T>(result);
  run([&] { box_iou(rows, columns, ious); });
  return result;
}

py::object py_nms(py::handle boxes, py::handle scores, py::handle labels, bool double_boxes,
                  bool double_scores, double threshold) {
  const ScoredBoxes input{address_of(boxes),
                          address_of(scores),
                          labels.is_none() ? nullptr : data_of<const int64_t>(labels),
                          length_of(boxes),
                          double_boxes,
                          double_scores};
  py::object result;
  run([&] { nms(input, threshold, into<int64_t>(result)); });
  return result;
}

py::object py_decode(const py::list& arrays, const Levels& levels, RowFormat format,
                     int64_t images) {
  const Predictions predictions = predictions_of(arrays, levels, format, images);
  py::object result =
      empty_array<float>({images, predictions.rows(), channels(predictions.format)});
  float* rows = data_of<float>(result);
  run([&] { decode(predictions, rows); });
  return result;
}

py::tuple py_detect(const py::list& arrays, const Levels& levels, RowFormat format, int64_t images,
                    float confidence, double iou_threshold, bool multi_label, bool agnostic,
                    std::vector<uint8_t> wanted, int max_detections) {
  const Predictions predictions = predictions_of(arrays, levels, format, images);
  const DetectSettings settings{confidence, iou_threshold,     multi_label,
                                agnostic,   std::move(wanted), max_detections};
  py::object result;
  const auto reserve = into<float>(result, kDetectionColumns + predictions.format.masks);
  const std::vector<int> counts = run([&] { return detect(predictions, settings, reserve); });
  return py::make_tuple(result, counts);
}

}  // namespace

void bind_detection(py::module_& module) {
  module.def("box_iou", [](py::handle first, py::handle second, bool is_double) {
    return is_double ? py_box_iou<double>(first, second) : py_box_iou<float>(first, second);
  });
  module.def("nms", py_nms);
  module.def("decode", py_decode);
  module.def("detect", py_detect);
}

}  // namespace lagfast::bindings
