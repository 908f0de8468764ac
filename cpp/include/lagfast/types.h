// The kinds of number and of box that lagfast reads.
#pragma once

#include <stdint.h>

namespace lagfast {

enum class DataType : uint8_t { float32, float16, int8, uint8, uint16 };

enum class BoxFormat {
  xyxy,      // two corners
  cxcywhr,   // centre, size, and degrees counter-clockwise on the screen, as in torchvision
  xywhr,     // the same, but from the corner that the box turns about
  xyxyxyxy,  // four points
  obb,       // centre, size, and radians clockwise on the screen, as in ultralytics
};

}  // namespace lagfast
