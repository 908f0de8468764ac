// lagfast._core: the ops on NumPy arrays.
#include <pybind11/stl.h>

#include "arrays.h"
#include "cpu/simd.h"
#include "description.h"
#include "photo.h"
#include "support/threads.h"

namespace lagfast::bindings {

void* address_of(py::handle array) {
  return const_cast<void*>(py::reinterpret_borrow<py::array>(array).data());
}

py::object empty_array(const std::vector<py::ssize_t>& shape, const py::dtype& dtype) {
  return py::array(dtype, shape);
}

void back_end::wh_iou(SizeList boxes, SizeList anchors, float* ious) {
  cpu::wh_iou(boxes, anchors, ious);
}

void back_end::box_iou(BoxArray rows, BoxArray columns, int64_t batch, void* ious) {
  cpu::box_iou(rows, columns, batch, ious);
}

int64_t back_end::nms(const ScoredBoxes& input, double threshold, const Reserve<int64_t>& reserve) {
  int64_t kept = 0;
  cpu::nms(input, threshold, [&](int64_t count) { return reserve(kept = count); });
  return kept;
}

}  // namespace lagfast::bindings

PYBIND11_MODULE(_core, module) {
  using namespace lagfast;
  bindings::bind_description(module);
  bindings::bind_anchors(module);
  bindings::bind_boxes(module);
  bindings::bind_decoder(module);
  bindings::bind_text(module);
  bindings::bind_merging(module);
  bindings::bind_photo(module);
  module.def("simd_levels", simd_levels);
  module.def("set_simd_level", set_simd_level);
  module.def("set_thread_count", set_thread_count);
  module.attr("MAX_LAYERS") = kMaxLayers;
  module.attr("MAX_PER_LAYER") = kMaxPerLayer;
  module.attr("MIN_SIDE") = kMinSide;
  module.attr("MAX_SIDE") = kMaxSide;
  module.attr("NORMALISED_SIDE") = kNormalisedSide;
}
