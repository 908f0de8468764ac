// The rows of label files.
#include <string_view>

#include "arrays.h"
#include "support/text_rows.h"

namespace lagfast::bindings {
namespace {

template <class T>
py::object as_array(const std::vector<T>& values) {
  py::object result = empty_array<T>({static_cast<py::ssize_t>(values.size())});
  std::copy(values.begin(), values.end(), data_of<T>(result));
  return result;
}

// All fields as numbers, each row's length, and each text's count of rows.
py::object py_read_rows(const py::list& texts) {
  TextRows rows;
  std::vector<int64_t> counts;
  for (const py::handle text : texts) {
    const size_t before = rows.lengths.size();
    read_rows(text.cast<std::string_view>(), rows);
    counts.push_back(static_cast<int64_t>(rows.lengths.size() - before));
  }
  return py::make_tuple(as_array(rows.values), as_array(rows.lengths), as_array(counts));
}

py::list py_split_fields(std::string_view line) {
  std::vector<std::string_view> fields;
  split_fields(line, fields);
  py::list result;
  for (const std::string_view field : fields) result.append(py::str(field.data(), field.size()));
  return result;
}

}  // namespace

void bind_text(py::module_& module) {
  module.def("read_rows", py_read_rows);
  module.def("split_fields", py_split_fields);
}

}  // namespace lagfast::bindings
