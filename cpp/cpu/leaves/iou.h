// The inner loops of IoU. iou.cpp is compiled for each SIMD level.
#pragma once

#include "formulas/match.h"
#include "formulas/quads.h"

namespace lagfast {

template <class T>
struct IouLeaves {
  void (*upright)(const Box<T>* rows, int64_t row_count, const Box<T>* columns,
                  int64_t column_count, T* ious /* (row_count, column_count) */);
  void (*rotated)(const Quad* rows, int64_t row_count, const Quad* columns, int64_t column_count,
                  T* ious /* (row_count, column_count) */);
};

struct AllIouLeaves : IouLeaves<float>, IouLeaves<double> {
  void (*wh_iou)(const Size* boxes, int64_t count, const Size* anchors, int64_t anchor_count,
                 float* ious /* (count, anchor_count) */);
};

}  // namespace lagfast
