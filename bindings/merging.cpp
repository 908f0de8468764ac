// merge_tiles, which only the CPU has.
#include "arrays.h"
#include "cpu/merging/merge.h"

namespace lagfast::bindings {
namespace {

template <class T>
bool holds_rows_of(py::handle tile, py::ssize_t columns) {
  if (!py::isinstance<py::array_t<T, py::array::c_style>>(tile)) return false;
  const auto array = py::reinterpret_borrow<py::array>(tile);
  const bool is_aligned = reinterpret_cast<uintptr_t>(array.data()) % sizeof(T) == 0;
  return is_aligned && array.ndim() == 2 && array.shape()[1] == columns;
}

// All rows as doubles, how many each tile has, and whether any came as doubles. With thousands of
// small tiles, NumPy takes longer for this than the merging. packed(index) gives a tile that is not
// yet contiguous floats or doubles as one that is.
py::object py_join_tiles(const py::list& tiles, py::ssize_t columns, const py::function& packed) {
  std::vector<double> rows;
  std::vector<int64_t> counts;
  bool has_doubles = false;
  for (const py::handle given : tiles) {
    const bool is_packed =
        holds_rows_of<float>(given, columns) || holds_rows_of<double>(given, columns);
    const py::object own =
        is_packed ? py::reinterpret_borrow<py::object>(given) : packed(counts.size());
    const auto tile = py::reinterpret_borrow<py::array>(own);
    const auto append = [&](auto* values) {
      rows.insert(rows.end(), values, values + tile.size());
    };
    const bool is_double = tile.itemsize() == sizeof(double);
    is_double ? append(static_cast<const double*>(tile.data()))
              : append(static_cast<const float*>(tile.data()));
    has_doubles |= is_double && tile.size() > 0;
    counts.push_back(tile.shape()[0]);
  }
  const auto total = static_cast<py::ssize_t>(rows.size()) / columns;
  return py::make_tuple(array_of<double>(rows, {total, columns}),
                        array_of<int64_t>(counts, {length_of(tiles)}), has_doubles);
}

// The merged rows, and for each given row the index of the merged one that it shaped, or -1.
py::object py_merge_tiles(py::handle rows, py::handle counts, py::handle windows,
                          std::string_view format, double threshold, bool agnostic) {
  const cpu::Tiles tiles{data_of<const double>(rows), format_named(format),
                         data_of<const int64_t>(counts), data_of<const Box<double>>(windows),
                         length_of(windows)};
  const py::object groups = empty_array<int64_t>({length_of(rows)});
  int64_t* const group_of = data_of<int64_t>(groups);
  std::fill_n(group_of, length_of(rows), -1);
  const std::vector<double> merged =
      run([&] { return cpu::merge_tiles(tiles, threshold, agnostic, group_of); });
  const py::ssize_t columns = columns_of(tiles.format) + 2;
  py::object result =
      empty_array<double>({static_cast<py::ssize_t>(merged.size()) / columns, columns});
  std::copy(merged.begin(), merged.end(), data_of<double>(result));
  return py::make_tuple(result, groups);
}

}  // namespace

void bind_merging(py::module_& module) {
  module.def("join_tiles", py_join_tiles);
  module.def("merge_tiles", py_merge_tiles);
}

}  // namespace lagfast::bindings
