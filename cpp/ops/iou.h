// IoU of every pair from two lists.
#pragma once

#include "ops/summary.h"

namespace lagfast {

// Sizes on a common centre. Anchors have positive sides.
void wh_iou(Boxes boxes, Boxes anchors, float* ious /* (boxes, anchors) */);

}  // namespace lagfast
