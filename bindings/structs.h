// Arguments that Python builds by name. `_core` binds them, and `_cuda` takes the same objects.
#pragma once

#include <array>
#include <vector>

#include "arrays.h"

namespace lagfast::bindings {

// How one array of predictions is laid out: a raw head, or rows that are already decoded.
struct Level {
  bool half;       // float16, or else float32
  bool planar;     // each channel is a plane, or else each row is contiguous
  int rows;        // for each anchor
  int grid_width;  // 0 for decoded rows, which need none of the rest
  float stride, scale_xy;
  std::vector<std::array<float, 2>> anchors;
};

void bind_structs(py::module_& module);

}  // namespace lagfast::bindings
