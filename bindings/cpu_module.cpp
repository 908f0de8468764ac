// lagfast._core: the ops on NumPy arrays.
#include <pybind11/stl.h>

#include "arrays.h"
#include "cpu/box_tree.h"
#include "cpu/merge.h"
#include "cpu/simd.h"
#include "structs.h"
#include "support/threads.h"

namespace lagfast::bindings {

void* address_of(py::handle array) {
  return const_cast<void*>(py::reinterpret_borrow<py::array>(array).data());
}

py::object empty_array(const std::vector<py::ssize_t>& shape, const py::dtype& dtype) {
  return py::array(dtype, shape);
}

static py::object py_merge_tiles(py::handle detections, py::handle counts, py::handle windows,
                                 double threshold, bool agnostic) {
  const Tiles tiles{data_of<const Detection>(detections), data_of<const int64_t>(counts),
                    data_of<const Box<double>>(windows), length_of(windows)};
  const std::vector<Detection> merged =
      run([&] { return merge_tiles(tiles, threshold, agnostic); });
  py::object result = empty_array<double>({static_cast<py::ssize_t>(merged.size()), 6});
  std::copy(merged.begin(), merged.end(), data_of<Detection>(result));
  return result;
}

}  // namespace lagfast::bindings

PYBIND11_MODULE(_core, module) {
  using namespace lagfast;
  bindings::bind_structs(module);
  bindings::bind_anchors(module);
  bindings::bind_detection(module);
  module.def("merge_tiles", bindings::py_merge_tiles);
  module.def("trees_built", trees_built);
  module.def("simd_levels", simd_levels);
  module.def("set_simd_level", set_simd_level);
  module.def("set_thread_count", set_thread_count);
  module.attr("MAX_LAYERS") = kMaxLayers;
  module.attr("MAX_PER_LAYER") = kMaxPerLayer;
  module.attr("MIN_SIDE") = kMinSide;
  module.attr("MAX_SIDE") = kMaxSide;
  module.attr("NORMALISED_SIDE") = kNormalisedSide;
}
