#include "ops/iou.h"

#include "cpu/simd.h"
#include "support/threads.h"

namespace lagfast {
namespace {

// Calls fill(begin, end) over slices of the rows of a matrix.
template <class Fill>
void fill_rows(int64_t rows, int64_t columns, const Fill& fill) {
  if (columns == 0) return;
  parallel_slices(rows, divide_up(1 << 18, columns), thread_count(),
                  [&](int64_t begin, int64_t end, int) { fill(begin, end); });
}

}  // namespace

void wh_iou(Boxes boxes, Boxes anchors, float* ious) {
  fill_rows(boxes.count, anchors.count, [&](int64_t begin, int64_t end) {
    anchor_leaves().wh_iou(boxes.sizes + begin, end - begin, anchors.sizes, anchors.count,
                           ious + begin * anchors.count);
  });
}

}  // namespace lagfast
