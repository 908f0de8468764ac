// Where an op of the CUDA back end runs, and where it gets memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace lagfast::cuda {

struct Context {
  int device;
  uintptr_t stream;
  // Device memory. It may be released while kernels still use it, so it may be reused only for
  // later work on the same stream.
  std::shared_ptr<void> (*allocate)(size_t bytes, uintptr_t stream);
};

}  // namespace lagfast::cuda
