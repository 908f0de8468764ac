// The emulated device: it runs a grid's blocks in random order, and logs what it is asked.
#include <cuda_runtime.h>

#include <atomic>
#include <cstdio>
#include <mutex>
#include <numeric>
#include <thread>

#include "block.h"
#include "races.h"

emulation::Log emulation_log;

namespace emulation {
namespace {

constexpr unsigned kSideBySide = 4;  // blocks, when races between them are looked for
Multiprocessor multiprocessors[kSideBySide];
std::mt19937 dice(0);

struct Upload {
  const char* source;
  std::vector<char> bytes;
};
thread_local std::vector<Upload> uploads;

std::vector<std::function<cudaError_t()>> graph;

bool run_in_turn(size_t shared_bytes, const std::function<void()>& kernel) {
  std::vector<unsigned> blocks(gridDim.x);
  std::iota(blocks.begin(), blocks.end(), 0);
  std::shuffle(blocks.begin(), blocks.end(), dice);
  return std::all_of(blocks.begin(), blocks.end(), [&](unsigned block) {
    return multiprocessors[0].run(block, shared_bytes, kernel);
  });
}

bool run_side_by_side(size_t shared_bytes, const std::function<void()>& kernel) {
  std::atomic<bool> has_ended{true};
  std::vector<std::thread> threads;
  for (unsigned first = 0; first < std::min(kSideBySide, gridDim.x); ++first) {
    threads.emplace_back([&, first] {
      for (unsigned block = first; block < gridDim.x; block += kSideBySide) {
        if (!multiprocessors[first].run(block, shared_bytes, kernel)) has_ended = false;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return has_ended;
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
  emulation_log.launches += 1;
  emulation_log.blocks += gridDim.x;
  emulation_log.most_blocks = std::max<int64_t>(emulation_log.most_blocks, gridDim.x);
  const auto run = races::check == races::Check::between_blocks ? run_side_by_side : run_in_turn;
  return run(config.dynamicSmemBytes, kernel) ? call(config.stream) : cudaErrorLaunchFailure;
}

// So that scripts/check_races.sh can tell that every kernel ran.
void note_kernel(const void* kernel) {
  if (races::check != races::Check::nothing) std::printf("%p\n", kernel);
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

void* dynamic_shared() { return Multiprocessor::current->shared_words().data(); }

void count_swap(const void* address) {
  const std::vector<uint64_t>& words = Multiprocessor::current->shared_words();
  const bool is_shared = address >= words.data() && address < words.data() + words.size();
  __atomic_fetch_add(&emulation_log.global_swaps, !is_shared, __ATOMIC_RELAXED);
}

bool block_barrier(bool flag) { return Multiprocessor::current->barrier(flag); }

const uint64_t* warp_exchange(uint64_t value) { return Multiprocessor::current->exchange(value); }

}  // namespace emulation

int emulation_replay() {
  int failures = 0;
  for (const auto& work : emulation::graph) failures += work() != cudaSuccess;
  return failures;
}

void emulation_forget() { emulation::graph.clear(); }
