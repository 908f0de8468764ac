// lagfast._cuda: the ops on GPU arrays. The caller's library, CuPy or PyTorch, owns the memory, and
// names the device and the stream.
#include <pybind11/stl.h>

#include "arrays.h"
#include "host.h"
#include "support/threads.h"

namespace lagfast {

namespace py = pybind11;

// lagfast._base.gpu.active, which is never released, since it must outlive every decoder.
static py::handle find_active_gpu;

static py::object active_gpu() { return find_active_gpu(); }

void* bindings::address_of(py::handle array) {
  return reinterpret_cast<void*>(active_gpu().attr("address_of")(array).cast<uintptr_t>());
}

py::object bindings::empty_array(const std::vector<py::ssize_t>& shape, const py::dtype& dtype) {
  return active_gpu().attr("empty")(py::tuple(py::cast(shape)), dtype);
}

static std::shared_ptr<void> allocate(size_t bytes, uintptr_t) {
  return bindings::with_lock([bytes] {
    py::object memory = bindings::empty_array<uint8_t>({static_cast<py::ssize_t>(bytes)});
    void* data = bindings::address_of(memory);
    return std::shared_ptr<void>(data, [owner = memory.release()](void*) {
      bindings::with_lock([owner] { return owner.dec_ref(); });
    });
  });
}

cuda::Context cuda::current_context() {
  return bindings::with_lock([] {
    const py::object gpu = active_gpu();
    return Context{gpu.attr("index").cast<int>(), gpu.attr("stream").cast<uintptr_t>(), allocate};
  });
}

void bindings::back_end::wh_iou(SizeList boxes, SizeList anchors, float* ious) {
  cuda::wh_iou(cuda::current_context(), boxes, anchors, ious);
}

void bindings::back_end::box_iou(BoxArray rows, BoxArray columns, int64_t batch, void* ious) {
  cuda::box_iou(cuda::current_context(), rows, columns, batch, ious);
}

int64_t bindings::back_end::nms(const ScoredBoxes& input, double threshold,
                                const Reserve<int64_t>& reserve) {
  return cuda::nms(cuda::current_context(), input, threshold, reserve);
}

}  // namespace lagfast

PYBIND11_MODULE(_cuda, module) {
  using namespace lagfast;
  find_active_gpu = py::object(py::module_::import("lagfast._base.gpu").attr("active")).release();
  bindings::bind_anchors(module);
  bindings::bind_boxes(module);
  bindings::bind_decoder(module);
  module.def("device_count", cuda::device_count);
  module.def("probe", cuda::probe);
  module.def("set_thread_count", set_thread_count);
}
