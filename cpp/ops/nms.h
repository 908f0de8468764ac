// Greedy non-maximum suppression, with the results of torchvision's CPU op.
#pragma once

#include <functional>

#include "ops/boxes.h"
#include "ops/context.h"

namespace lagfast {

// Called once, when an op knows the most rows that it will write. Returns back-end memory for them.
template <class T>
using Reserve = std::function<T*(int64_t rows)>;

struct ScoredBoxes {
  BoxArray boxes;         // fewer than 2^31
  const void* scores;     // (count,)
  const int64_t* labels;  // (count,), or null: only boxes with equal labels suppress each other
  bool double_scores;     // or else float
};

// Writes the kept indices by falling score, then rising index. A box goes if its IoU with a kept
// one is above the threshold, which is in [0, 1]. A row with a NaN or an infinity is left out.
namespace cpu {
void nms(const ScoredBoxes& input, double threshold, const Reserve<int64_t>& reserve);
}
namespace cuda {
// Returns how many it kept. It may reserve more, to spare a wait.
int64_t nms(const Context& context, const ScoredBoxes& input, double threshold,
            const Reserve<int64_t>& reserve);
}  // namespace cuda

// Calls visit(rows, scores) with their real types.
template <class Visit>
void with_types(const ScoredBoxes& input, const Visit& visit) {
  const auto with_scores = [&](auto rows) {
    input.double_scores ? visit(rows, static_cast<const double*>(input.scores))
                        : visit(rows, static_cast<const float*>(input.scores));
  };
  with_rows(with_scores, input.boxes);
}

}  // namespace lagfast
