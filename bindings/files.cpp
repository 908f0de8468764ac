// The two jobs that would take most of the time of reading a dataset, each for many files at once.
#include <atomic>
#include <string>

#include "arrays.h"
#include "files/jpeg.h"
#include "files/numbers.h"
#include "support/threads.h"

namespace lagfast::bindings {
namespace {

constexpr int64_t kFilesInATask = 16;

std::vector<std::string> encoded(const py::list& paths) {
  std::vector<std::string> result;
  for (const py::handle path : paths) {
    const auto bytes = py::reinterpret_steal<py::bytes>(PyUnicode_EncodeFSDefault(path.ptr()));
    if (!bytes) throw py::error_already_set();
    result.emplace_back(bytes);
  }
  return result;
}

py::object py_jpeg_sizes(const py::list& given) {
  const std::vector<std::string> paths = encoded(given);
  py::object result = empty_array<int32_t>({length_of(given), 2});
  auto* const sizes = data_of<JpegSize>(result);
  const int64_t count = length_of(given);
  run([&] {
    parallel_slices(count, kFilesInATask, thread_count(), [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) sizes[i] = jpeg_size(paths[i].c_str());
    });
  });
  return result;
}

template <class T>
py::object joined(const std::vector<NumberRows>& parts, std::vector<T> NumberRows::* list) {
  py::ssize_t total = 0;
  for (const NumberRows& part : parts) total += static_cast<py::ssize_t>((part.*list).size());
  py::object result = empty_array<T>({total});
  T* next = data_of<T>(result);
  for (const NumberRows& part : parts)
    next = std::copy((part.*list).begin(), (part.*list).end(), next);
  return result;
}

// All numbers, each row's length, and each file's count of rows; or None if a file is not plain.
py::object py_read_numbers(const py::list& given) {
  const std::vector<std::string> paths = encoded(given);
  const int64_t count = length_of(given);
  const py::object row_counts = empty_array<int64_t>({count});
  int64_t* const rows_of_file = data_of<int64_t>(row_counts);
  std::vector<NumberRows> parts(divide_up(count, kFilesInATask));
  std::atomic<bool> is_plain{true};
  run([&] {
    parallel_slices(count, kFilesInATask, thread_count(), [&](int64_t begin, int64_t end, int) {
      NumberRows rows;
      for (int64_t i = begin; i < end && is_plain; ++i) {
        const size_t before = rows.lengths.size();
        if (!read_numbers(paths[i].c_str(), rows)) is_plain = false;
        rows_of_file[i] = static_cast<int64_t>(rows.lengths.size() - before);
      }
      parts[begin / kFilesInATask] = std::move(rows);
    });
  });
  if (!is_plain) return py::none();
  return py::make_tuple(joined(parts, &NumberRows::values), joined(parts, &NumberRows::lengths),
                        row_counts);
}

}  // namespace

void bind_files(py::module_& module) {
  module.def("jpeg_sizes", py_jpeg_sizes);
  module.def("read_numbers", py_read_numbers);
}

}  // namespace lagfast::bindings
