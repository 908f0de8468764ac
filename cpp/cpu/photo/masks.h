// A segmentation model's masks, at the photo's size and only inside their boxes.
#pragma once

#include <vector>

#include "decoder/plan.h"

namespace lagfast::cpu {

// Adds a mask for each of the boxes, and tells which of them are empty. Detection i has its
// coefficients at `coefficients + i * step`.
std::vector<char> add_masks(const Prototypes& prototypes, int image, const Frame& frame,
                            const float* coefficients, int step, PhotoDetections& found);

}  // namespace lagfast::cpu
