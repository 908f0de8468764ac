// Plain loops that the compiler vectorises. No standard templates here: see formulas/portable.h.
#include "cpu/leaves/iou.h"

#include "cpu/leaves/lanes.h"
#include "cpu/suppression/leaves.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {
namespace {

// With so few anchors, the vector runs over boxes.
template <int kAnchors>
void narrow_wh_iou(const Size* boxes, int64_t count, const Size* __restrict anchors,
                   float* __restrict ious) {
  for (int64_t row = 0; row < count; ++row) {
    const Size box{boxes[row].w, boxes[row].h};
    for (int k = 0; k < kAnchors; ++k) ious[row * kAnchors + k] = size_iou(box, anchors[k]);
  }
}

void wh_iou(const Size* boxes, int64_t count, const Size* anchors, int64_t anchor_count,
            float* __restrict ious) {
  if (anchor_count == 1) return narrow_wh_iou<1>(boxes, count, anchors, ious);
  if (anchor_count == 2) return narrow_wh_iou<2>(boxes, count, anchors, ious);
  if (anchor_count == 3) return narrow_wh_iou<3>(boxes, count, anchors, ious);
  if (anchor_count == 4) return narrow_wh_iou<4>(boxes, count, anchors, ious);
  int64_t row = 0;
  if (anchor_count < kLanes) {
    // A short row is written as one full vector, whose excess the next rows overwrite.
    float w[kLanes], h[kLanes];
    for (int k = 0; k < kLanes; ++k) {
      w[k] = anchors[k % anchor_count].w;
      h[k] = anchors[k % anchor_count].h;
    }
    for (; (count - row) * anchor_count >= kLanes; ++row) {
      const Size box = boxes[row];
      float* out = ious + row * anchor_count;
      LAGFAST_KEEP_LOOP
      for (int k = 0; k < kLanes; ++k) out[k] = size_iou(box, {w[k], h[k]});
    }
  }
  for (; row < count; ++row) {
    const Size box = boxes[row];
    float* out = ious + row * anchor_count;
    for (int64_t k = 0; k < anchor_count; ++k) out[k] = size_iou(box, {anchors[k].w, anchors[k].h});
  }
}

template <class T>
void upright(const Box<T>* rows, int64_t row_count, const Box<T>* columns, int64_t column_count,
             T* __restrict ious) {
  // Wide, since writing the result takes longer than computing it, and is quickest in long runs.
  constexpr int kWidth = 16384 / sizeof(T);
  BoxColumns<T, kWidth> tile;
  for (int64_t first = 0; first < column_count; first += kWidth) {
    const int width = static_cast<int>(lesser<int64_t>(kWidth, column_count - first));
    for (int i = 0; i < width; ++i) put(tile, i, columns[first + i], 0);
    for (int64_t row = 0; row < row_count; ++row) {
      const Box<T> box = rows[row];
      T* out = ious + row * column_count + first;
      for (int i = 0; i < width; ++i) out[i] = iou_of(box, box_at(tile, i));
    }
  }
}

// Rounding keeps order, so bounds that touch still do. A quad that is not finite touches all.
LAGFAST_FORMULA Box<float> rough_bounds(const Quad& quad) {
  constexpr float kFar = 3e38f;
  if (!is_finite(quad)) return {-kFar, -kFar, kFar, kFar};
  const Box<double> exact = bounds_of(quad);
  const auto rough = [](double value) {
    return static_cast<float>(clamped<double>(value, -kFar, kFar));
  };
  return {rough(exact.x1), rough(exact.y1), rough(exact.x2), rough(exact.y2)};
}

template <class T>
void rotated(const Quad* rows, int64_t row_count, const Quad* columns, int64_t column_count,
             T* __restrict ious) {
  constexpr int kWidth = 4096;
  BoxColumns<float, kWidth> tile;
  for (int64_t first = 0; first < column_count; first += kWidth) {
    const int width = static_cast<int>(lesser<int64_t>(kWidth, column_count - first));
    for (int i = 0; i < divide_up(width, kLanes) * kLanes; ++i) {
      put(tile, i, i < width ? rough_bounds(columns[first + i]) : Box<float>{NAN, NAN, NAN, NAN},
          0);
    }
    for (int64_t row = 0; row < row_count; ++row) {
      const Box<float> own = rough_bounds(rows[row]);
      T* out = ious + row * column_count + first;
      memset(out, 0, width * sizeof(T));
      for (int group = 0; group < width; group += kLanes) {
        uint32_t touching = lanes_where([&](int lane) {
          const Box<float> other = box_at(tile, group + lane);
          return (own.x1 <= other.x2) & (other.x1 <= own.x2) & (own.y1 <= other.y2) &
                 (other.y1 <= own.y2);
        });
        for (; touching; touching &= touching - 1) {
          const int i = group + lowest_lane(touching);
          out[i] = static_cast<T>(iou_if_near(rows[row], columns[first + i]));
        }
      }
    }
  }
}

}  // namespace

extern const AllIouLeaves kIouLeaves{{upright, rotated}, {upright, rotated}, wh_iou};

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
