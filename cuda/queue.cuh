// One op's way to the GPU: its stream, its scratch memory, and a check on every call.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <vector>

#include "formulas/portable.h"
#include "host.h"

namespace lagfast::cuda {

constexpr int kBlock = 256;

void check(cudaError_t status, const char* what);

class Queue {
 public:
  Queue();

  cudaStream_t stream() const { return stream_; }

  // Uninitialised, and held until the queue ends.
  template <class T>
  T* scratch(int64_t count) {
    held_.push_back(allocate(std::max<size_t>(count * sizeof(T), 1)));
    return static_cast<T*>(held_.back().get());
  }

  template <class T>
  T* zeros(int64_t count) {
    T* data = scratch<T>(count);
    check(cudaMemsetAsync(data, 0, count * sizeof(T), stream_), "clearing memory");
    return data;
  }

  // Pageable memory is staged before the call returns, so `values` need not outlive it.
  template <class T>
  T* upload(const std::vector<T>& values) {
    T* data = scratch<T>(static_cast<int64_t>(values.size()));
    copy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return data;
  }

  // Waits for the stream. Nothing else here does.
  template <class T>
  std::vector<T> download(const T* data, int64_t count) {
    std::vector<T> values(count);
    copy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
    check(cudaStreamSynchronize(stream_), "running a kernel");
    return values;
  }

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), int64_t blocks, int threads, Arguments... arguments) {
    if (blocks == 0) return;
    check(blocks <= INT32_MAX ? cudaSuccess : cudaErrorInvalidConfiguration, "sizing a grid");
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(blocks));
    config.blockDim = dim3(threads);
    config.stream = stream_;
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
  }

  // For a kernel whose threads stride over `items`: enough blocks to fill the device, and no more.
  int64_t blocks_for(int64_t items) const {
    return std::min(divide_up(items, kBlock), int64_t{8} * multiprocessors_);
  }

  template <class... Parameters, class... Arguments>
  void launch_over(void (*kernel)(Parameters...), int64_t items, Arguments... arguments) {
    launch(kernel, blocks_for(items), kBlock, arguments...);
  }

 private:
  void copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);

  cudaStream_t stream_;
  int multiprocessors_ = 0;
  std::vector<std::shared_ptr<void>> held_;
};

}  // namespace lagfast::cuda
