// Runs a grid's blocks in random order, and each block's threads as fibers.
#include <cuda_runtime.h>
#include <ucontext.h>

#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <vector>

emulation::Log emulation_log;

namespace emulation {
namespace {

constexpr unsigned kWarp = 32, kMaxThreads = 1024;
constexpr size_t kStackBytes = 64 << 10;

// Other fibers run during these calls, so GCC must assume nothing about what they change.
#define OPAQUE __attribute__((noipa, no_sanitize("address")))

// The compiler's own setjmp switches in a few instructions, where swapcontext makes a system call.
struct Place {
  void* registers[5];
};

OPAQUE void jump(Place& to) { __builtin_longjmp(to.registers, 1); }

OPAQUE void switch_to(Place& to, Place& from) {
  if (__builtin_setjmp(from.registers) == 0) jump(to);
}

struct Warp {
  std::vector<unsigned> waiting;
  uint64_t values[2][kWarp];  // a lane can be one exchange ahead of the others, but not two
  int turn;
};

Place scheduler;
std::vector<Place> fibers(kMaxThreads);
std::vector<std::unique_ptr<char[]>> stacks;
const std::function<void()>* current_kernel;
std::mt19937 dice(0);

// The last one is next. A released warp goes on top, and so runs as far ahead as it can.
std::vector<unsigned> ready;
std::vector<unsigned> at_barrier;
Warp warps[kMaxThreads / kWarp];
bool any_flag, barrier_result;
unsigned finished;

std::vector<uint64_t> shared_words;

struct Upload {
  const char* source;
  std::vector<char> bytes;
};
thread_local std::vector<Upload> uploads;

std::vector<std::function<cudaError_t()>> graph;

void yield() { switch_to(scheduler, fibers[threadIdx.x]); }

void release(std::vector<unsigned>& threads) {
  std::shuffle(threads.begin(), threads.end(), dice);
  ready.insert(ready.end(), threads.begin(), threads.end());
  threads.clear();
}

void fiber_main() {
  for (yield();; yield()) {
    (*current_kernel)();
    ++finished;
  }
}

OPAQUE void boot(ucontext_t& context) {
  if (__builtin_setjmp(scheduler.registers) == 0) setcontext(&context);
}

void add_fiber() {
  threadIdx = static_cast<unsigned>(stacks.size());
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stacks.emplace_back(new char[kStackBytes]).get();
  context.uc_stack.ss_size = kStackBytes;
  makecontext(&context, fiber_main, 0);
  boot(context);
}

// False if its threads wait for each other for ever.
bool run_block() {
  at_barrier.resize(blockDim.x);
  std::iota(at_barrier.begin(), at_barrier.end(), 0);
  for (finished = 0; at_barrier.size() == blockDim.x;) {
    barrier_result = std::exchange(any_flag, false);
    for (release(at_barrier); !ready.empty();) {
      threadIdx = ready.back();
      ready.pop_back();
      switch_to(fibers[threadIdx.x], scheduler);
    }
  }
  return finished == blockDim.x;
}

}  // namespace

cudaError_t enqueue(std::function<cudaError_t()> work) {
  if (!emulation_log.capturing) return work();
  graph.push_back(std::move(work));
  return cudaSuccess;
}

cudaError_t call(cudaStream_t stream) {
  emulation_log.calls_on_other_streams += reinterpret_cast<int64_t>(stream) != emulation_log.stream;
  return --emulation_log.calls_until_failure == 0 ? cudaErrorInvalidConfiguration : cudaSuccess;
}

cudaError_t run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& kernel) {
  static std::mutex one_grid;
  const std::lock_guard lock(one_grid);
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  if (gridDim.x == 0 || blockDim.x == 0 || blockDim.x > kMaxThreads) {
    return cudaErrorInvalidConfiguration;
  }
  current_kernel = &kernel;
  emulation_log.launches += 1;
  emulation_log.blocks += gridDim.x;
  emulation_log.most_blocks = std::max<int64_t>(emulation_log.most_blocks, gridDim.x);
  shared_words = std::vector<uint64_t>((config.dynamicSmemBytes + 7) / 8, 0xA5A5A5A5A5A5A5A5u);
  while (stacks.size() < blockDim.x) add_fiber();

  std::vector<unsigned> blocks(gridDim.x);
  std::iota(blocks.begin(), blocks.end(), 0);
  std::shuffle(blocks.begin(), blocks.end(), dice);
  for (const unsigned block : blocks) {
    blockIdx = block;
    if (run_block()) continue;
    stacks.clear();  // those fibers are stuck inside the kernel
    for (Warp& warp : warps) warp.waiting.clear();
    return cudaErrorLaunchFailure;
  }
  return call(config.stream);
}

void begin_upload(const void* from, size_t bytes) {
  const char* source = static_cast<const char*>(from);
  uploads.push_back({source, {source, source + bytes}});
  emulation_log.uploads_in_flight += 1;
}

cudaError_t end_uploads() {
  const bool intact = std::all_of(uploads.begin(), uploads.end(), [](const Upload& upload) {
    return std::equal(upload.bytes.begin(), upload.bytes.end(), upload.source);
  });
  emulation_log.uploads_in_flight -= static_cast<int64_t>(uploads.size());
  uploads.clear();
  return intact ? cudaSuccess : cudaErrorInvalidConfiguration;
}

void* dynamic_shared() { return shared_words.data(); }

bool is_shared(const void* address) {
  return address >= shared_words.data() && address < shared_words.data() + shared_words.size();
}

bool block_barrier(bool flag) {
  any_flag |= flag;
  at_barrier.push_back(threadIdx.x);
  yield();
  return barrier_result;
}

const uint64_t* warp_exchange(uint64_t value) {
  Warp& warp = warps[threadIdx.x / kWarp];
  uint64_t* values = warp.values[warp.turn];
  values[threadIdx.x % kWarp] = value;
  warp.waiting.push_back(threadIdx.x);
  if (warp.waiting.size() == kWarp) {
    warp.turn ^= 1;
    release(warp.waiting);
  }
  yield();
  return values;
}

}  // namespace emulation

int emulation_replay() {
  int failures = 0;
  for (const auto& work : emulation::graph) failures += work() != cudaSuccess;
  return failures;
}

void emulation_forget() { emulation::graph.clear(); }
