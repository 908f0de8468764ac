// lagfast._cuda: the ops on CuPy arrays. CuPy owns the memory, and names the device and the stream.
#include <pybind11/stl.h>

#include "arrays.h"
#include "host.h"

namespace lagfast {

namespace py = pybind11;

void* bindings::address_of(py::handle array) {
  return reinterpret_cast<void*>(array.attr("data").attr("ptr").cast<uintptr_t>());
}

py::object bindings::empty_array(const std::vector<py::ssize_t>& shape, const py::dtype& dtype) {
  return py::module_::import("cupy").attr("empty")(py::tuple(py::cast(shape)), dtype);
}

cuda::Context cuda::current_context() {
  const py::gil_scoped_acquire gil;
  const py::object cupy = py::module_::import("cupy").attr("cuda");
  return {cupy.attr("Device")().attr("id").cast<int>(),
          cupy.attr("get_current_stream")().attr("ptr").cast<uintptr_t>()};
}

std::shared_ptr<void> cuda::allocate(size_t bytes) {
  const py::gil_scoped_acquire gil;
  py::object memory = py::module_::import("cupy").attr("cuda").attr("alloc")(bytes);
  void* data = reinterpret_cast<void*>(memory.attr("ptr").cast<uintptr_t>());
  return {data, [owner = memory.release()](void*) {
            const py::gil_scoped_acquire releasing;
            owner.dec_ref();
          }};
}

}  // namespace lagfast

PYBIND11_MODULE(_cuda, module) {
  using namespace lagfast;
  bindings::bind_anchors(module);
  bindings::bind_detection(module);
  module.def("device_count", cuda::device_count);
}
