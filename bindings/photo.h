// Frames from Python, and detections in a photo to it.
#pragma once

#include "arrays.h"
#include "lagfast/photo.h"

namespace lagfast::bindings {

// From a `lagfast.Frame`'s numbers: the sizes of the input, the photo and the resized photo, and
// that one's corner.
Frame frame_of(py::handle numbers);

// Boxes, scores, classes, keypoints, and the masks' places and pixels.
py::tuple as_arrays(PhotoDetections found);

void bind_photo(py::module_& module);

}  // namespace lagfast::bindings
