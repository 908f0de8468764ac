// The sizes of a dataset's images.
#include <string>

#include "arrays.h"
#include "cpu/jpeg.h"
#include "support/threads.h"

namespace lagfast::bindings {
namespace {

py::object py_jpeg_sizes(const py::list& paths) {
  std::vector<std::string> encoded;
  for (const py::handle path : paths) {
    const auto bytes = py::reinterpret_steal<py::bytes>(PyUnicode_EncodeFSDefault(path.ptr()));
    if (!bytes) throw py::error_already_set();
    encoded.emplace_back(bytes);
  }
  const auto count = static_cast<py::ssize_t>(encoded.size());
  py::object result = empty_array<int32_t>({count, 2});
  auto* const sizes = data_of<cpu::ImageSize>(result);
  run([&] {
    parallel_slices(count, 16, thread_count(), [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) sizes[i] = cpu::jpeg_size(encoded[i].c_str());
    });
  });
  return result;
}

}  // namespace

void bind_images(py::module_& module) { module.def("jpeg_sizes", py_jpeg_sizes); }

}  // namespace lagfast::bindings
