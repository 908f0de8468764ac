// merge_tiles, which only the CPU has.
#include "arrays.h"
#include "cpu/merging/merge.h"

namespace lagfast::bindings {
namespace {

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

void bind_merging(py::module_& module) { module.def("merge_tiles", py_merge_tiles); }

}  // namespace lagfast::bindings
