// IoU of boxes, and suppression.
#include <pybind11/stl.h>

#include <numeric>
#include <string_view>

#include "arrays.h"

namespace lagfast::bindings {
namespace {

py::object py_box_iou(py::handle first, py::handle second, std::string_view format, bool is_double,
                      const std::vector<py::ssize_t>& shape /* (..., rows, columns) */) {
  const BoxArray rows{address_of(first), shape.end()[-2], format_named(format), is_double};
  const BoxArray columns{address_of(second), shape.back(), rows.format, is_double};
  py::object result = is_double ? empty_array<double>(shape) : empty_array<float>(shape);
  const int64_t batch =
      std::accumulate(shape.begin(), shape.end() - 2, int64_t{1}, std::multiplies());
  void* ious = address_of(result);
  if (rows.count > 0 && columns.count > 0)
    run([&] { back_end::box_iou(rows, columns, batch, ious); });
  return result;
}

py::object py_nms(py::handle boxes, py::handle scores, py::handle labels, std::string_view format,
                  bool double_boxes, bool double_scores, double threshold) {
  const ScoredBoxes input{{address_of(boxes), length_of(boxes), format_named(format), double_boxes},
                          address_of(scores),
                          labels.is_none() ? nullptr : data_of<const int64_t>(labels),
                          double_scores};
  py::object result;
  const auto reserve = [&result](int64_t count) {
    return with_lock([&] { return data_of<int64_t>(result = empty_array<int64_t>({count})); });
  };
  const int64_t kept = run([&] { return back_end::nms(input, threshold, reserve); });
  return kept == length_of(result) ? result : result[py::slice(0, kept, 1)];
}

}  // namespace

BoxFormat format_named(std::string_view name) {
  if (name == "cxcywhr") return BoxFormat::cxcywhr;
  if (name == "obb") return BoxFormat::obb;
  if (name == "xywhr") return BoxFormat::xywhr;
  return name == "xyxyxyxy" ? BoxFormat::xyxyxyxy : BoxFormat::xyxy;
}

void bind_boxes(py::module_& module) {
  module.def("box_iou", py_box_iou);
  module.def("nms", py_nms);
}

}  // namespace lagfast::bindings
