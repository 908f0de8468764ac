#include <stdexcept>
#include <string>

#include "queue.cuh"

namespace lagfast::cuda {

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or CUB would report it again in a later, sound call
  std::string message = std::string("CUDA failed in ") + what + ": " + cudaGetErrorString(status);
  if (status == cudaErrorNoKernelImageForDevice) {
    message += ". Reinstall lagfast with -C cmake.define.CMAKE_CUDA_ARCHITECTURES=native";
  }
  throw std::runtime_error(message);
}

int device_count() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "looking for a GPU");
  return count;
}

Queue::Queue() {
  const Context context = current_context();
  stream_ = reinterpret_cast<cudaStream_t>(context.stream);
  check(cudaSetDevice(context.device), "selecting the device");
  check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, context.device),
        "querying the device");
}

void Queue::copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, stream_), "copying memory");
}

}  // namespace lagfast::cuda
