// A decoder's description from Python's arguments. `_core` binds it, and `_cuda` takes the same
// object.
#pragma once

#include "arrays.h"
#include "decoder/description.h"

namespace lagfast::bindings {

void bind_description(py::module_& module);

}  // namespace lagfast::bindings
