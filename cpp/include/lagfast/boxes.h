// Suppression and IoU of upright and rotated boxes, with the results of torchvision's CPU ops.
// Wrong arguments throw std::invalid_argument.
#pragma once

#include <cstdint>
#include <vector>

#include "lagfast/types.h"

namespace lagfast {

struct Boxes {
  const float* data;  // (count, 4), or 5 columns with an angle, or 8 for four points
  int64_t count;      // below 2^31
  BoxFormat format = BoxFormat::xyxy;
};

// The indices of the boxes that survive, by falling score and then rising index. A box goes if its
// IoU with a kept box is above the threshold. With `labels`, only boxes of one label compete.
std::vector<int64_t> nms(Boxes boxes, const float* scores /* (count,) */, double iou_threshold,
                         const int64_t* labels /* (count,) */ = nullptr);

// The (rows.count, columns.count) IoU of every pair. Both lists have one format.
std::vector<float> box_iou(Boxes rows, Boxes columns);

}  // namespace lagfast
