// Finds out why an output's values were refused, and what the caller should pass instead.
#pragma once

#include "decoder/description.h"
#include "formulas/plausibility.h"

namespace lagfast {

// These read the predictions in host memory.

bool have_had_their_sigmoid(const Predictions& predictions);

// Judges one image by its values, and by the detections that were found in it.
Fault fault_in(const Predictions& predictions, int image, const float* detections, int64_t count);

[[noreturn]] void refuse_for_sigmoid(const Predictions& predictions);
[[noreturn]] void refuse_for(Fault fault, const Description& description,
                             const Tensor& first_output, const Predictions& predictions, int image);

}  // namespace lagfast
