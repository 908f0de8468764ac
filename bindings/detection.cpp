// Decoding, IoU of boxes, and suppression.
#include <pybind11/stl.h>

#include <array>
#include <tuple>

#include "arrays.h"
#include "ops/detect.h"
#include "ops/iou.h"

namespace lagfast::bindings {
namespace {

// The array; whether it is float16; whether each channel is a plane; its rows per anchor; and for a
// raw head its grid's width, its stride, scale_xy and anchors. Decoded rows have a width of 0.
using Level =
    std::tuple<py::object, bool, bool, int, int, float, float, std::vector<std::array<float, 2>>>;
// Classes, masks, whether rows have objectness, and whether sizes are exponential.
using Format = std::tuple<int, int, bool, bool>;

Predictions predictions_of(const std::vector<Level>& levels, const Format& format, int64_t images) {
  const auto& [classes, masks, has_objectness, exponential_size] = format;
  Predictions predictions{{}, {classes, masks, has_objectness, exponential_size}, images};
  const int64_t width = channels(predictions.format);
  for (const auto& [array, half, planar, rows, grid_width, stride, scale_xy, anchors] : levels) {
    const char* data = data_of<const char>(array);
    const int64_t elements = rows * width,
                  image_step = elements * static_cast<int64_t>(anchors.size());
    for (const auto& [w, h] : anchors) {
      predictions.slabs.push_back({data,
                                   half,
                                   image_step,
                                   planar ? 1 : width,
                                   planar ? rows : 1,
                                   predictions.rows(),
                                   rows,
                                   grid_width,
                                   stride,
                                   scale_xy,
                                   {w, h}});
      if (images > 0) data += elements * (half ? 2 : 4);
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

py::object py_decode(const std::vector<Level>& levels, const Format& format, int64_t images) {
  const Predictions predictions = predictions_of(levels, format, images);
  py::object result =
      empty_array<float>({images, predictions.rows(), channels(predictions.format)});
  float* rows = data_of<float>(result);
  run([&] { decode(predictions, rows); });
  return result;
}

py::tuple py_detect(const std::vector<Level>& levels, const Format& format, int64_t images,
                    float confidence, double iou_threshold, bool multi_label, bool agnostic,
                    std::vector<uint8_t> wanted, int max_detections) {
  const Predictions predictions = predictions_of(levels, format, images);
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
