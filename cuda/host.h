// What the CUDA back end needs from the program that hosts it, and what it tells that program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace lagfast::cuda {

// The host defines these two.
struct Context {
  int device;
  uintptr_t stream;
};
Context current_context();

// Device memory. It may be released while kernels still use it, so the host may reuse it only for
// later work on the same stream.
std::shared_ptr<void> allocate(size_t bytes);

// Throws, with the driver's reason, if there is none.
int device_count();

// Launches a kernel there, and returns the GPU's name. Throws if this build has no code for it.
std::string probe(int device);

}  // namespace lagfast::cuda
