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
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  cudaStream_t stream() const { return stream_; }
  int multiprocessors() const { return multiprocessors_; }
  int attribute(cudaDeviceAttr which) const;

  // Uninitialised, and held until the queue ends.
  template <class T>
  T* scratch(int64_t count) {
    held_.push_back(allocate(std::max<size_t>(count * sizeof(T), 1)));
    return static_cast<T*>(held_.back().get());
  }

  template <class T>
  T* clear(T* data, int64_t count) {
    check(cudaMemsetAsync(data, 0, count * sizeof(T), stream_), "clearing memory");
    return data;
  }

  template <class T>
  T* zeros(int64_t count) {
    return clear(scratch<T>(count), count);
  }

  // The copy is asynchronous, so the queue keeps the values until the stream has been waited for.
  template <class T>
  T* upload(std::vector<T> values) {
    const auto source = std::make_shared<std::vector<T>>(std::move(values));
    in_flight_.push_back(source);
    T* data = scratch<T>(static_cast<int64_t>(source->size()));
    copy(data, source->data(), source->size() * sizeof(T), cudaMemcpyHostToDevice);
    return data;
  }

  // Waits for the stream. Nothing else here does.
  template <class T>
  std::vector<T> download(const T* data, int64_t count) {
    std::vector<T> values(count);
    copy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
    check(cudaStreamSynchronize(stream_), "running a kernel");
    in_flight_.clear();
    return values;
  }

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), int64_t blocks, int threads, Arguments... arguments) {
    launch_with_shared(kernel, blocks, threads, 0, arguments...);
  }

  template <class... Parameters, class... Arguments>
  void launch_with_shared(void (*kernel)(Parameters...), int64_t blocks, int threads,
                          int shared_bytes, Arguments... arguments) {
    if (blocks == 0) return;
    check(blocks <= INT32_MAX ? cudaSuccess : cudaErrorInvalidConfiguration, "sizing a grid");
    if (shared_bytes > 0) {
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
            "asking for shared memory");
    }
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(blocks));
    config.blockDim = dim3(threads);
    config.dynamicSmemBytes = shared_bytes;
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
  int device_ = 0, multiprocessors_ = 0;
  std::vector<std::shared_ptr<void>> held_, in_flight_;
};

}  // namespace lagfast::cuda
