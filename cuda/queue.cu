#include <future>
#include <stdexcept>
#include <string>
#include <utility>

#include "host.h"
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

namespace {

__global__ void do_nothing(int) {}

}  // namespace

// On a thread of its own, since each thread has its current device. To select the caller's again
// would make a context on device 0, in a process that may never use it.
std::string probe(int device) {
  const auto launch = [device] {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "querying the device");
    check(cudaSetDevice(device), "selecting the device");
    cudaLaunchConfig_t config{};
    config.gridDim = config.blockDim = dim3(1);
    check(cudaLaunchKernelEx(&config, do_nothing, 0), "launching a kernel");
    return std::string(properties.name);
  };
  return std::async(std::launch::async, launch).get();
}

Queue::Queue(const Context& context)
    : context_(context), stream_(reinterpret_cast<cudaStream_t>(context.stream)) {
  check(cudaSetDevice(context.device), "selecting the device");
  multiprocessors_ = attribute(cudaDevAttrMultiProcessorCount);
}

// Ops end with no upload in flight, so this waits only after an error.
Queue::~Queue() {
  if (!in_flight_.empty()) cudaStreamSynchronize(stream_);
}

int Queue::attribute(cudaDeviceAttr which) const {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, context_.device), "querying the device");
  return value;
}

void* Queue::allocated(size_t bytes) {
  return held_.emplace_back(context_.allocate(std::max<size_t>(bytes, 1), context_.stream)).get();
}

void* Queue::taken(size_t bytes) {
  if (rounded(bytes) > spare_bytes_) return allocated(bytes);
  spare_bytes_ -= rounded(bytes);
  return std::exchange(spare_, spare_ + rounded(bytes));
}

void Queue::copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, stream_), "copying memory");
}

}  // namespace lagfast::cuda
