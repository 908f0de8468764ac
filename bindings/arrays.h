// What differs between the CPU and the CUDA module. Each links its own implementation, so that the
// topic files are written once. Python has checked every array: contiguous, of the right type and
// shape, and in the back end's memory.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "gil.h"
#include "ops/iou.h"
#include "ops/nms.h"

namespace lagfast::bindings {

namespace py = pybind11;

void* address_of(py::handle array);
py::object empty_array(const std::vector<py::ssize_t>& shape, const py::dtype& dtype);

namespace back_end {
void wh_iou(SizeList boxes, SizeList anchors, float* ious);
void box_iou(BoxArray rows, BoxArray columns, int64_t batch, void* ious);
// Returns how many of the reserved rows it wrote.
int64_t nms(const ScoredBoxes& input, double threshold, const Reserve<int64_t>& reserve);
}  // namespace back_end

// Upright boxes reach the engine as corners, whatever their name.
BoxFormat format_named(std::string_view name);

inline int64_t length_of(py::handle array) { return static_cast<int64_t>(py::len(array)); }

template <class T>
T* data_of(py::handle array) {
  return static_cast<T*>(address_of(array));
}

template <class T>
py::object empty_array(const std::vector<py::ssize_t>& shape) {
  return parked_at_exit([&] { return empty_array(shape, py::dtype::of<T>()); });
}

// In host memory.
template <class T, class Stored>
py::object array_of(const std::vector<Stored>& values, std::initializer_list<py::ssize_t> shape) {
  py::object array = parked_at_exit([&] { return py::array_t<T>(shape); });
  std::copy(values.begin(), values.end(), data_of<T>(array));
  return array;
}

void bind_anchors(py::module_& module);
void bind_boxes(py::module_& module);
void bind_decoder(py::module_& module);
// Only the CPU module has these.
void bind_text(py::module_& module);
void bind_merging(py::module_& module);

}  // namespace lagfast::bindings
