// Raw heads to rows of centre, size, objectness, class probabilities and extras.
#pragma once

#include "decoder/description.h"

namespace lagfast::cpu {

// Refuses heads that have had their sigmoid, unless that was declared.
void decode(const Description& description, const Predictions& predictions,
            float* rows /* (images, rows, channels) */);

}  // namespace lagfast::cpu
