// IoU of every pair from two lists.
#pragma once

#include "formulas/overlap.h"
#include "ops/summary.h"

namespace lagfast {

// Sizes on a common centre. Anchors have positive sides.
void wh_iou(SizeList boxes, SizeList anchors, float* ious /* (boxes, anchors) */);

template <class T>
struct BoxList {
  const Box<T>* boxes;  // (count,)
  int64_t count;
};

// For float and double.
template <class T>
void box_iou(BoxList<T> rows, BoxList<T> columns, T* ious /* (rows, columns) */);

}  // namespace lagfast
