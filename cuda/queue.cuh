// One op's way to the GPU: its stream, its scratch memory, and a check on every call.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <vector>

#include "formulas/portable.h"
#include "ops/context.h"

namespace lagfast::cuda {

constexpr int kBlock = 256;

void check(cudaError_t status, const char* what);

class Queue {
 public:
  explicit Queue(const Context& context);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  cudaStream_t stream() const { return stream_; }
  int multiprocessors() const { return multiprocessors_; }
  int attribute(cudaDeviceAttr which) const;

  // What an array of so many bytes takes of the memory that is set aside.
  static size_t rounded(size_t bytes) { return (bytes / 256 + 1) * 256; }

  // Scratch memory comes from this while it lasts, and each array is an allocation after that.
  void set_aside(size_t bytes) { borrow(allocated(bytes), bytes); }
  void borrow(void* memory, size_t bytes) {
    spare_ = static_cast<char*>(memory);
    spare_bytes_ = bytes;
  }

  // Uninitialised, and held until the queue ends.
  template <class T>
  T* scratch(int64_t count) {
    return static_cast<T*>(taken(count * sizeof(T)));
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
  void* allocated(size_t bytes);
  void* taken(size_t bytes);

  Context context_;
  cudaStream_t stream_;
  int multiprocessors_ = 0;
  char* spare_ = nullptr;
  size_t spare_bytes_ = 0;
  std::vector<std::shared_ptr<void>> held_, in_flight_;
};

}  // namespace lagfast::cuda
