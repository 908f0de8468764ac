#include "structs.h"

#include <pybind11/stl.h>

#include "formulas/decoding.h"

namespace lagfast::bindings {

void bind_structs(py::module_& module) {
  using namespace py::literals;
  using Anchors = decltype(Level::anchors);
  py::class_<Level>(module, "Level")
      .def(py::init<bool, bool, int, int, float, float, Anchors>(), py::kw_only(), "half"_a,
           "planar"_a, "rows"_a, "grid_width"_a = 0, "stride"_a = 0, "scale_xy"_a = 0,
           "anchors"_a = Anchors(1));

  py::class_<RowFormat>(module, "RowFormat")
      .def(py::init<int, int, bool, bool, bool, bool>(), py::kw_only(), "classes"_a, "masks"_a,
           "has_objectness"_a, "exponential_size"_a = false, "ignores_class"_a = false,
           "rotated"_a = false)
      .def_readonly("classes", &RowFormat::classes)
      .def_readonly("has_objectness", &RowFormat::has_objectness);
}

}  // namespace lagfast::bindings
