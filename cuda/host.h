// What the Python module and the CUDA back end ask of each other, besides the ops.
#pragma once

#include <string>

#include "ops/context.h"

namespace lagfast::cuda {

// The module defines it. The search does not know its back end, so it cannot pass one to its ops.
Context current_context();

// Throws, with the driver's reason, if there is none.
int device_count();

// Launches a kernel there, and returns the GPU's name. Throws if this build has no code for it.
std::string probe(int device);

}  // namespace lagfast::cuda
