// The size of a JPEG image, from its header.
#pragma once

#include <cstdint>

namespace lagfast {

struct JpegSize {
  int32_t width, height;
};

// After EXIF rotation. Both are 0 for anything but a plain JPEG, which is left to the libraries.
JpegSize jpeg_size(const char* path);

}  // namespace lagfast
