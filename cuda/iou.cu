#include "ops/iou.h"
#include "queue.cuh"
#include "threads.cuh"

namespace lagfast {
namespace {

using namespace cuda;

__device__ float overlap(Size box, Size anchor) { return size_iou(box, anchor); }

template <class T>
__device__ T overlap(Box<T> a, Box<T> b) {
  return iou_of(a, b);
}

// Threads follow the output, so that its writes coalesce whatever its shape.
template <class Shape, class T>
__global__ void overlap_all_pairs(const Shape* rows, const Shape* columns, int64_t column_count,
                                  int64_t pairs, T* ious) {
  // Stepping the row and column spares a 64-bit division for each pair.
  const int64_t row_step = item_stride() / column_count, column_step = item_stride() % column_count;
  int64_t row = first_item() / column_count, column = first_item() % column_count;
  for (int64_t i = first_item(); i < pairs; i += item_stride()) {
    ious[i] = overlap(rows[row], columns[column]);
    row += row_step;
    column += column_step;
    if (column >= column_count) {
      column -= column_count;
      ++row;
    }
  }
}

template <class Shape, class T>
void fill(const Shape* rows, int64_t row_count, const Shape* columns, int64_t column_count,
          T* ious) {
  const int64_t pairs = row_count * column_count;
  Queue().launch_over(overlap_all_pairs<Shape, T>, pairs, rows, columns, column_count, pairs, ious);
}

}  // namespace

void wh_iou(SizeList boxes, SizeList anchors, float* ious) {
  fill(boxes.sizes, boxes.count, anchors.sizes, anchors.count, ious);
}

template <class T>
void box_iou(BoxList<T> rows, BoxList<T> columns, T* ious) {
  fill(rows.boxes, rows.count, columns.boxes, columns.count, ious);
}

template void box_iou(BoxList<float>, BoxList<float>, float*);
template void box_iou(BoxList<double>, BoxList<double>, double*);

}  // namespace lagfast
