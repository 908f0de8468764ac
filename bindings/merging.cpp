// merge_tiles, which only the CPU has.
#include <optional>

#include "arrays.h"
#include "cpu/merging/merge.h"

namespace lagfast::bindings {
namespace {

// A tile that can be read as it lies in memory.
struct PlainTile {
  const void* data;
  py::ssize_t rows;
  bool is_double;
};

std::optional<PlainTile> as_plain(py::handle tile, py::ssize_t columns) {
  const bool is_float = py::isinstance<py::array_t<float, py::array::c_style>>(tile);
  if (!is_float && !py::isinstance<py::array_t<double, py::array::c_style>>(tile)) return {};
  const auto array = py::reinterpret_borrow<py::array>(tile);
  const bool is_aligned = reinterpret_cast<uintptr_t>(array.data()) % (is_float ? 4 : 8) == 0;
  if (!is_aligned || array.ndim() != 2 || array.shape()[1] != columns) return {};
  return PlainTile{array.data(), array.shape()[0], !is_float};
}

// All rows as doubles, how many each tile has, and whether any came as doubles; or None if some
// tile is not plain. With thousands of small tiles, NumPy takes longer for this than the merging.
py::object py_join_tiles(const py::list& tiles, py::ssize_t columns) {
  std::vector<PlainTile> plain;
  plain.reserve(tiles.size());
  py::ssize_t total = 0;
  for (const py::handle tile : tiles) {
    const std::optional<PlainTile> own = as_plain(tile, columns);
    if (!own) return py::none();
    plain.push_back(*own);
    total += own->rows;
  }
  const py::object rows = empty_array<double>({total, columns});
  const py::object counts = empty_array<int64_t>({static_cast<py::ssize_t>(plain.size())});
  double* next = data_of<double>(rows);
  int64_t* count = data_of<int64_t>(counts);
  bool has_doubles = false;
  for (const auto& [data, length, is_double] : plain) {
    next = is_double ? std::copy_n(static_cast<const double*>(data), length * columns, next)
                     : std::copy_n(static_cast<const float*>(data), length * columns, next);
    *count++ = length;
    has_doubles |= is_double && length > 0;
  }
  return py::make_tuple(rows, counts, has_doubles);
}

py::object py_merge_tiles(py::handle rows, py::handle counts, py::handle windows,
                          std::string_view format, double threshold, bool agnostic) {
  const cpu::Tiles tiles{data_of<const double>(rows), format_named(format),
                         data_of<const int64_t>(counts), data_of<const Box<double>>(windows),
                         length_of(windows)};
  const std::vector<double> merged =
      run([&] { return cpu::merge_tiles(tiles, threshold, agnostic); });
  const py::ssize_t columns = columns_of(tiles.format) + 2;
  py::object result =
      empty_array<double>({static_cast<py::ssize_t>(merged.size()) / columns, columns});
  std::copy(merged.begin(), merged.end(), data_of<double>(result));
  return result;
}

}  // namespace

void bind_merging(py::module_& module) {
  module.def("join_tiles", py_join_tiles);
  module.def("merge_tiles", py_merge_tiles);
}

}  // namespace lagfast::bindings
