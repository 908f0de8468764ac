// Just enough of CUDA to run lagfast's kernels on the CPU. Each thread of a block is a fiber that
// runs until it must wait, in a seeded random order. So a missing barrier gives a wrong answer, and
// device memory is plain memory that AddressSanitizer watches.
// A missing atomic takes ThreadSanitizer: see races.h.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <new>
#include <tuple>
#include <utility>

#define __global__
#define __host__
#define __device__
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)
#ifdef LAGFAST_RACES
#define OF_THIS_BLOCK thread_local
#else
#define OF_THIS_BLOCK  // blocks run one at a time
#endif
#define __shared__ static OF_THIS_BLOCK

struct dim3 {
  unsigned x;
  constexpr dim3(unsigned size = 1) : x(size) {}
};
inline OF_THIS_BLOCK dim3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidConfiguration,
  cudaErrorNoKernelImageForDevice,
  cudaErrorLaunchFailure,
  cudaErrorStreamCaptureUnsupported,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount, cudaDevAttrMaxSharedMemoryPerBlockOptin };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
using cudaStream_t = struct CUstream_st*;
#define cudaStreamPerThread reinterpret_cast<cudaStream_t>(2)

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

enum cudaMemAllocationType { cudaMemAllocationTypePinned };
enum cudaMemLocationType { cudaMemLocationTypeDevice };
enum cudaMemPoolAttr { cudaMemPoolAttrReleaseThreshold };

struct cudaMemPoolProps {
  cudaMemAllocationType allocType;
  struct {
    cudaMemLocationType type;
    int id;
  } location;
};

struct CUmemPoolHandle_st {
  uint64_t kept_bytes;
};
using cudaMemPool_t = CUmemPoolHandle_st*;

struct cudaDeviceProp {
  const char* name;
};

namespace emulation {

// What the back end has asked of the device. Tests read and reset it through ctypes.
struct Log {
  int64_t synchronisations, bytes_to_host;
  int64_t stream, calls_on_other_streams;
  int64_t calls_until_failure;  // if positive
  int64_t multiprocessors;      // that the device has, if positive
  int64_t uploads_in_flight;
  int64_t launches, blocks, most_blocks;
  int64_t global_swaps;  // calls of atomicCAS outside dynamic shared memory
  int64_t memsets, bytes_to_device;
  int64_t capturing;  // while it is set, launches and memsets are recorded, and do not run
  int64_t sorted_bits, device_selections;
};

// Runs some work of the device's now, or adds it to the graph that is being captured.
cudaError_t enqueue(std::function<cudaError_t()> work);
// Records a call, and fails it if the test has asked for that.
cudaError_t call(cudaStream_t stream);
cudaError_t run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& kernel);
void note_kernel(const void* kernel);
void begin_upload(const void* from, size_t bytes);
// Fails if the source of an upload has changed, and shows AddressSanitizer one that was freed.
cudaError_t end_uploads();
void* dynamic_shared();
void count_swap(const void* address);
bool block_barrier(bool flag);
// Waits for the whole warp, and returns what each lane brought.
const uint64_t* warp_exchange(uint64_t value);

}  // namespace emulation

extern "C" __attribute__((visibility("default"))) emulation::Log emulation_log;
// Run the captured graph, and return how many of its steps failed; and empty it.
extern "C" __attribute__((visibility("default"))) int emulation_replay();
extern "C" __attribute__((visibility("default"))) void emulation_forget();

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096 - 8 * sizeof...(Parameters));
  emulation::note_kernel(reinterpret_cast<const void*>(kernel));
  return emulation::enqueue(
      [grid = *config, kernel, copies = std::tuple<Parameters...>(arguments...)] {
        return emulation::run_grid(grid, [&] { std::apply(kernel, copies); });
      });
}

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t stream) {
  if (emulation_log.capturing) return cudaErrorStreamCaptureUnsupported;
  (kind == cudaMemcpyDeviceToHost ? emulation_log.bytes_to_host : emulation_log.bytes_to_device) +=
      bytes;
  if (kind == cudaMemcpyHostToDevice) emulation::begin_upload(from, bytes);
  std::memcpy(to, from, bytes);
  return emulation::call(stream);
}

inline cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return emulation::enqueue([=] {
    emulation_log.memsets += 1;
    std::memset(to, value, bytes);
    return emulation::call(stream);
  });
}

inline cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
  static CUmemPoolHandle_st only;
  return *pool = &only, cudaSuccess;
}
inline cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr, void* value) {
  return pool->kept_bytes = *static_cast<uint64_t*>(value), cudaSuccess;
}
// It fails for a pool that would give its memory back at each wait.
inline cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t pool,
                                           cudaStream_t) {
  if (pool->kept_bytes == 0) return cudaErrorInvalidConfiguration;
  return *memory = ::operator new(bytes, std::align_val_t{256}), cudaSuccess;
}
inline cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (emulation_log.capturing) return cudaErrorStreamCaptureUnsupported;
  return *memory = ::operator new(bytes, std::align_val_t{256}), cudaSuccess;
}
inline cudaError_t cudaFree(void* memory) {
  ::operator delete(memory, std::align_val_t{256});
  return cudaSuccess;
}
inline cudaError_t cudaFreeAsync(void* memory, cudaStream_t) { return cudaFree(memory); }

inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (emulation_log.capturing) return cudaErrorStreamCaptureUnsupported;
  ++emulation_log.synchronisations;
  if (const cudaError_t status = emulation::end_uploads()) return status;
  return emulation::call(stream);
}

// One multiprocessor keeps grids small, so that small inputs already make threads loop.
// Shared memory is as large as an H100's.
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) {
  const int multiprocessors = std::max(static_cast<int>(emulation_log.multiprocessors), 1);
  *value = which == cudaDevAttrMultiProcessorCount ? multiprocessors : 227 << 10;
  return cudaSuccess;
}
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel, cudaFuncAttribute, int) {
  return cudaSuccess;
}
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  return properties->name = "Emulated GPU", cudaSuccess;
}
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaSetDevice(int) { return ++emulation_log.device_selections, cudaSuccess; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorLaunchFailure ? "threads wait for ever" : "an emulated error";
}

inline void __syncthreads() { emulation::block_barrier(false); }
inline int __syncthreads_or(int flag) { return emulation::block_barrier(flag); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }

template <class T>
T __shfl_xor_sync(unsigned, T value, int distance) {
  return static_cast<T>(emulation::warp_exchange(value)[(threadIdx.x % 32) ^ distance]);
}

inline unsigned __ballot_sync(unsigned, bool flag) {
  const uint64_t* flags = emulation::warp_exchange(flag);
  unsigned ballot = 0;
  for (int lane = 0; lane < 32; ++lane) ballot |= static_cast<unsigned>(flags[lane]) << lane;
  return ballot;
}

// As in CUDA, atomics order no other access.
template <class T, class Value>
T atomicAdd(T* word, Value value) {
  return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
}

template <class T, class Change>
T atomically(T* word, const Change& changed) {
  T old = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(word, &old, changed(old), false, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED)) {
  }
  return old;
}

template <class T>
T atomicMin(T* word, T value) {
  return atomically(word, [&](T old) { return old < value ? old : value; });
}

template <class T>
T atomicMax(T* word, T value) {
  return atomically(word, [&](T old) { return old > value ? old : value; });
}

inline unsigned long long atomicCAS(unsigned long long* word, unsigned long long expected,
                                    unsigned long long value) {
  emulation::count_swap(word);
  return atomically(word, [&](auto old) { return old == expected ? value : old; });
}
