// IoU of positioned boxes, with torchvision's arithmetic, so that every comparison falls as there.
#pragma once

#include "formulas/portable.h"

namespace lagfast {

template <class T>
struct Box {
  T x1, y1, x2, y2;
};

template <class T>
LAGFAST_FORMULA bool is_finite(T value) {
  return value - value == 0;
}

template <class T>
LAGFAST_FORMULA bool is_finite(Box<T> box) {
  return (box.x1 - box.x1) + (box.y1 - box.y1) + (box.x2 - box.x2) + (box.y2 - box.y2) == 0;
}

template <class T>
LAGFAST_FORMULA T area_of(Box<T> box) {
  return (box.x2 - box.x1) * (box.y2 - box.y1);
}

template <class T>
LAGFAST_FORMULA T shared_area(Box<T> a, Box<T> b) {
  return greater(lesser(a.x2, b.x2) - greater(a.x1, b.x1), T{0}) *
         greater(lesser(a.y2, b.y2) - greater(a.y1, b.y1), T{0});
}

template <class T>
LAGFAST_FORMULA T iou_of(Box<T> a, Box<T> b) {
  const T shared = shared_area(a, b);
  return shared / (area_of(a) + area_of(b) - shared);
}

// The largest T that is not above the threshold: comparing with it is comparing in double.
template <class T>
static inline T cutoff_for(double threshold) {
  const T nearest = static_cast<T>(threshold);
  return nearest > threshold ? nextafterf(static_cast<float>(nearest), 0) : nearest;
}

// Unsigned keys that sort as the scores do, best first. Adding 0 makes -0 tie with 0.
LAGFAST_FORMULA uint32_t descending_key(float score) {
  const uint32_t bits = bit_cast<uint32_t>(score + 0.0f);
  return bits >> 31 ? bits : bits ^ 0x7FFFFFFFu;
}

LAGFAST_FORMULA uint64_t descending_key(double score) {
  const uint64_t bits = bit_cast<uint64_t>(score + 0.0);
  return bits >> 63 ? bits : bits ^ 0x7FFFFFFFFFFFFFFFu;
}

LAGFAST_FORMULA float score_of_key(uint32_t key) {
  return bit_cast<float>(key >> 31 ? key : key ^ 0x7FFFFFFFu);
}

}  // namespace lagfast
