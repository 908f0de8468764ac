// Raw heads to rows of centre, size, objectness, class probabilities and extras.
#pragma once

#include "formulas/decoding.h"

namespace lagfast::cpu {

// Refuses heads that have had their sigmoid, unless that was declared.
void decode(const Predictions& predictions, float* rows /* (images, rows, channels) */);

}  // namespace lagfast::cpu
