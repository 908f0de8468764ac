// Words a refusal, and what the caller should pass instead. Advice comes from shapes alone.
#pragma once

#include "decoder/description.h"
#include "formulas/plausibility.h"

namespace lagfast {

// These two read the predictions in host memory.
bool have_had_their_sigmoid(const Predictions& predictions);
Fault fault_in(const Predictions& predictions, int image, const float* detections, int64_t count);

[[noreturn]] void refuse_for(Fault fault, const Description& description, RowFormat format);

// A sentence that asks for the number of classes, in the caller's own terms.
std::string advice_to_count(const Description& description);

// For outputs that do not fit a description with num_classes: the options that they do fit.
std::string advice_on_shapes(const Description& description, Tensors outputs);

}  // namespace lagfast
