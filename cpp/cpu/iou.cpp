#include "ops/iou.h"

#include "cpu/simd.h"
#include "support/threads.h"

namespace lagfast {
namespace {

// Calls fill(begin, end) over slices of the rows of a matrix.
template <class Fill>
void fill_rows(int64_t rows, int64_t columns, const Fill& fill) {
  if (columns == 0) return;
  // Several huge pages to a slice where possible, so that two threads seldom fault on the same one.
  const int64_t slice = std::clamp<int64_t>(rows * columns / thread_count(), 1 << 19, 1 << 21);
  parallel_slices(rows, divide_up(slice, columns), thread_count(),
                  [&](int64_t begin, int64_t end, int) { fill(begin, end); });
}

}  // namespace

void wh_iou(SizeList boxes, SizeList anchors, float* ious) {
  fill_rows(boxes.count, anchors.count, [&](int64_t begin, int64_t end) {
    anchor_leaves().wh_iou(boxes.sizes + begin, end - begin, anchors.sizes, anchors.count,
                           ious + begin * anchors.count);
  });
}

template <class T>
void box_iou(BoxList<T> rows, BoxList<T> columns, T* ious) {
  fill_rows(rows.count, columns.count, [&](int64_t begin, int64_t end) {
    suppression_leaves<T>().box_iou(rows.boxes + begin, end - begin, columns.boxes, columns.count,
                                    ious + begin * columns.count);
  });
}

template void box_iou(BoxList<float>, BoxList<float>, float*);
template void box_iou(BoxList<double>, BoxList<double>, double*);

}  // namespace lagfast
