// Runs the threads of one block at a time, as fibers.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <random>
#include <vector>

namespace emulation {

constexpr unsigned kWarp = 32, kMaxThreads = 1024;

// Where a fiber, or the scheduler, goes on.
struct Place {
  void* registers[5];
  void* for_the_sanitizer;
};

class Multiprocessor {
 public:
  // The one whose block the calling code is in.
  static inline OF_THIS_BLOCK Multiprocessor* current;

  // False if the block's threads wait for each other for ever.
  bool run(unsigned block, size_t shared_bytes, const std::function<void()>& kernel);

  bool barrier(bool flag);
  const uint64_t* exchange(uint64_t value);
  std::vector<uint64_t>& shared_words() { return shared_words_; }

 private:
  struct Warp {
    std::vector<unsigned> waiting;
    uint64_t values[2][kWarp];  // a lane can be one exchange ahead of the others, but not two
    int turn;
  };

  static void fiber_main();
  void add_fiber();
  void yield();
  void release(std::vector<unsigned>& threads);

  Place scheduler_{}, fibers_[kMaxThreads]{};
  std::vector<std::unique_ptr<char[]>> stacks_;
  const std::function<void()>* kernel_ = nullptr;
  std::mt19937 dice_{0};
  // The last one is next. A released warp goes on top, and so runs as far ahead as it can.
  std::vector<unsigned> ready_, at_barrier_;
  Warp warps_[kMaxThreads / kWarp]{};
  bool any_flag_ = false, barrier_result_ = false;
  unsigned finished_ = 0, barriers_ = 0;
  // A thread may reach the next barrier before another has left the last, so they take turns.
  int64_t barrier_tags_[2]{}, start_tag_ = 0, end_tag_ = 0;
  std::vector<uint64_t> shared_words_;
};

}  // namespace emulation
