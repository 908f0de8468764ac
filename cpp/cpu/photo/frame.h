#pragma once

#include "lagfast/photo.h"

namespace lagfast::cpu {

// A frame's fields are open to its owner, and some ways to resize do not fit the input.
void require_photo_within_input(const Frame& frame);

}  // namespace lagfast::cpu
