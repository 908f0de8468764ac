#include "ops/iou.h"

#include "cpu/simd.h"
#include "support/threads.h"

namespace lagfast::cpu {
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

template <class Shape, class T, class Leaf>
void fill_batch(Leaf leaf, const Shape* rows, const Shape* columns, int64_t row_count,
                int64_t column_count, int64_t batch, T* ious) {
  fill_rows(batch * row_count, column_count, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t entry = begin / row_count, stop = std::min(end, (entry + 1) * row_count);
      leaf(rows + begin, stop - begin, columns + entry * column_count, column_count,
           ious + begin * column_count);
      begin = stop;
    }
  });
}

template <class T>
void all_pairs(UprightRows<T> rows, UprightRows<T> columns, int64_t row_count, int64_t column_count,
               int64_t batch, T* ious) {
  const IouLeaves<T>& leaves = iou_leaves();
  fill_batch(leaves.upright, rows.boxes, columns.boxes, row_count, column_count, batch, ious);
}

template <class T>
std::vector<Quad> quads_of(RotatedRows<T> rows, int64_t count) {
  std::vector<Quad> quads(count);
  for (int64_t i = 0; i < count; ++i) quads[i] = shape_at(rows, i);
  return quads;
}

template <class T>
void all_pairs(RotatedRows<T> rows, RotatedRows<T> columns, int64_t row_count, int64_t column_count,
               int64_t batch, T* ious) {
  const IouLeaves<T>& leaves = iou_leaves();
  fill_batch(leaves.rotated, quads_of(rows, batch * row_count).data(),
             quads_of(columns, batch * column_count).data(), row_count, column_count, batch, ious);
}

}  // namespace

void wh_iou(SizeList boxes, SizeList anchors, float* ious) {
  fill_rows(boxes.count, anchors.count, [&](int64_t begin, int64_t end) {
    iou_leaves().wh_iou(boxes.sizes + begin, end - begin, anchors.sizes, anchors.count,
                        ious + begin * anchors.count);
  });
}

void box_iou(BoxArray rows, BoxArray columns, int64_t batch, void* ious) {
  with_rows(
      [&](auto first, auto second) {
        using T = typename decltype(first)::Stored;
        all_pairs(first, second, rows.count, columns.count, batch, static_cast<T*>(ious));
      },
      rows, columns);
}

}  // namespace lagfast::cpu
