#include "ops/iou.h"
#include "queue.cuh"
#include "threads.cuh"

namespace lagfast::cuda {
namespace {

__device__ float overlap(Size box, Size anchor) { return size_iou(box, anchor); }

template <class T>
__device__ T overlap(Box<T> a, Box<T> b) {
  return iou_of(a, b);
}

__device__ double overlap(const Quad& a, const Quad& b) { return iou_if_near(a, b); }

// The rows of all entries of a batch follow each other, and so do their columns.
struct Matrices {
  int64_t batch, rows, columns;
};

// Threads follow the output, so that its writes coalesce whatever its shape.
template <class Shape, class T>
__global__ void overlap_all_pairs(const Shape* rows, const Shape* columns, Matrices shape,
                                  T* ious) {
  // Stepping the row and column spares a 64-bit division for each pair.
  const int64_t row_step = item_stride() / shape.columns,
                column_step = item_stride() % shape.columns;
  int64_t row = first_item() / shape.columns, column = first_item() % shape.columns;
  for (int64_t i = first_item(); row < shape.batch * shape.rows; i += item_stride()) {
    const int64_t entry = shape.batch == 1 ? 0 : row / shape.rows;
    ious[i] = static_cast<T>(overlap(rows[row], columns[entry * shape.columns + column]));
    row += row_step;
    column += column_step;
    if (column >= shape.columns) {
      column -= shape.columns;
      ++row;
    }
  }
}

template <class Shape, class T>
void fill(Queue& queue, const Shape* rows, const Shape* columns, Matrices shape, T* ious) {
  const int64_t pairs = shape.batch * shape.rows * shape.columns;
  queue.launch_over(overlap_all_pairs<Shape, T>, pairs, rows, columns, shape, ious);
}

template <class T>
__global__ void make_quads(RotatedRows<T> rows, int64_t count, Quad* quads) {
  for (int64_t i = first_item(); i < count; i += item_stride()) quads[i] = shape_at(rows, i);
}

template <class T>
const Box<T>* shapes_of(Queue&, UprightRows<T> rows, int64_t) {
  return rows.boxes;
}

template <class T>
const Quad* shapes_of(Queue& queue, RotatedRows<T> rows, int64_t count) {
  Quad* quads = queue.scratch<Quad>(count);
  queue.launch_over(make_quads<T>, count, rows, count, quads);
  return quads;
}

}  // namespace

void wh_iou(const Context& context, SizeList boxes, SizeList anchors, float* ious) {
  Queue queue(context);
  fill(queue, boxes.sizes, anchors.sizes, {1, boxes.count, anchors.count}, ious);
}

void box_iou(const Context& context, BoxArray rows, BoxArray columns, int64_t batch, void* ious) {
  Queue queue(context);
  with_rows(
      [&](auto first, auto second) {
        fill(queue, shapes_of(queue, first, batch * rows.count),
             shapes_of(queue, second, batch * columns.count), {batch, rows.count, columns.count},
             static_cast<typename decltype(first)::Stored*>(ious));
      },
      rows, columns);
}

}  // namespace lagfast::cuda
