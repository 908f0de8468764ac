// Greedy non-maximum suppression, with the results of torchvision's CPU op.
#pragma once

#include <functional>

#include "formulas/overlap.h"

namespace lagfast {

// Called once, when an op knows how many rows it will write. Returns back-end memory for them.
template <class T>
using Reserve = std::function<T*(int64_t rows)>;

struct ScoredBoxes {
  const void* boxes;      // (count, 4) corners
  const void* scores;     // (count,)
  const int64_t* labels;  // (count,), or null: only boxes with equal labels suppress each other
  int64_t count;          // below 2^31
  bool double_boxes, double_scores;  // or else float
};

// Writes the kept indices by falling score, then rising index. A box goes if its IoU with a kept
// one is above the threshold, which is in [0, 1]. A row with a NaN or an infinity is left out.
void nms(const ScoredBoxes& input, double threshold, const Reserve<int64_t>& reserve);

// Calls visit(boxes, scores) with their real types.
template <class Visit>
void with_types(const ScoredBoxes& input, const Visit& visit) {
  const auto with_boxes = [&](auto* boxes) {
    input.double_scores ? visit(boxes, static_cast<const double*>(input.scores))
                        : visit(boxes, static_cast<const float*>(input.scores));
  };
  input.double_boxes ? with_boxes(static_cast<const Box<double>*>(input.boxes))
                     : with_boxes(static_cast<const Box<float>*>(input.boxes));
}

}  // namespace lagfast
