// IoU of every pair from two lists.
#pragma once

#include "ops/boxes.h"
#include "ops/context.h"
#include "ops/summary.h"

namespace lagfast::cpu {

// Sizes on a common centre. Anchors have positive sides.
void wh_iou(SizeList boxes, SizeList anchors, float* ious /* (boxes, anchors) */);

// Both arrays hold `batch` lists of their `count` boxes. They and the result have one precision.
void box_iou(BoxArray rows, BoxArray columns, int64_t batch,
             void* ious /* (batch, rows, columns) */);

}  // namespace lagfast::cpu

namespace lagfast::cuda {

void wh_iou(const Context& context, SizeList boxes, SizeList anchors, float* ious);
void box_iou(const Context& context, BoxArray rows, BoxArray columns, int64_t batch, void* ious);

}  // namespace lagfast::cuda
