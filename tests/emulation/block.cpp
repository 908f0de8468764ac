#include "block.h"

#include <ucontext.h>

#include <numeric>

#include "races.h"

namespace emulation {
namespace {

constexpr size_t kStackBytes = 64 << 10;

// Other fibers run during these calls, so GCC must assume nothing about what they change.
#define OPAQUE __attribute__((noipa, no_sanitize("address")))

// The compiler's own setjmp switches in a few instructions, where swapcontext makes a system call.
OPAQUE void jump(Place& to) { __builtin_longjmp(to.registers, 1); }

OPAQUE void switch_to(Place& to, Place& from) {
  races::switch_to(to.for_the_sanitizer);
  if (__builtin_setjmp(from.registers) == 0) jump(to);
}

OPAQUE void boot(ucontext_t& context, Place& from) {
  if (__builtin_setjmp(from.registers) == 0) setcontext(&context);
}

}  // namespace

void Multiprocessor::yield() { switch_to(scheduler_, fibers_[threadIdx.x]); }

void Multiprocessor::release(std::vector<unsigned>& threads) {
  std::shuffle(threads.begin(), threads.end(), dice_);
  ready_.insert(ready_.end(), threads.begin(), threads.end());
  threads.clear();
}

void Multiprocessor::fiber_main() {
  Multiprocessor& own = *current;
  for (own.yield();; own.yield()) {
    races::acquire(&own.start_tag_);
    (*own.kernel_)();
    races::release(&own.end_tag_);
    ++own.finished_;
  }
}

void Multiprocessor::add_fiber() {
  threadIdx = static_cast<unsigned>(stacks_.size());
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stacks_.emplace_back(new char[kStackBytes]).get();
  context.uc_stack.ss_size = kStackBytes;
  makecontext(&context, fiber_main, 0);
  races::switch_to(fibers_[threadIdx.x].for_the_sanitizer = races::new_fiber());
  boot(context, scheduler_);
}

bool Multiprocessor::run(unsigned block, size_t shared_bytes, const std::function<void()>& kernel) {
  current = this;
  blockIdx = block;
  kernel_ = &kernel;
  scheduler_.for_the_sanitizer = races::this_fiber();
  shared_words_ = std::vector<uint64_t>((shared_bytes + 7) / 8, 0xA5A5A5A5A5A5A5A5u);
  while (stacks_.size() < blockDim.x) add_fiber();

  races::release(&start_tag_);
  at_barrier_.resize(blockDim.x);
  std::iota(at_barrier_.begin(), at_barrier_.end(), 0);
  for (finished_ = 0; at_barrier_.size() == blockDim.x; ++barriers_) {
    barrier_result_ = std::exchange(any_flag_, false);
    for (release(at_barrier_); !ready_.empty();) {
      threadIdx = ready_.back();
      ready_.pop_back();
      switch_to(fibers_[threadIdx.x], scheduler_);
    }
  }
  races::acquire(&end_tag_);
  if (finished_ == blockDim.x) return true;
  stacks_.clear();  // those fibers are stuck inside the kernel
  for (Warp& warp : warps_) warp.waiting.clear();
  return false;
}

bool Multiprocessor::barrier(bool flag) {
  void* const tag = &barrier_tags_[barriers_ % 2];
  races::release(tag);
  races::watch(false);
  any_flag_ |= flag;
  at_barrier_.push_back(threadIdx.x);
  races::watch(true);
  yield();
  races::acquire(tag);
  return barrier_result_;
}

// It orders no memory, as CUDA's shuffles and ballots do not.
const uint64_t* Multiprocessor::exchange(uint64_t value) {
  races::watch(false);
  Warp& warp = warps_[threadIdx.x / kWarp];
  uint64_t* values = warp.values[warp.turn];
  values[threadIdx.x % kWarp] = value;
  warp.waiting.push_back(threadIdx.x);
  if (warp.waiting.size() == kWarp) {
    warp.turn ^= 1;
    release(warp.waiting);
  }
  races::watch(true);
  yield();
  return values;
}

}  // namespace emulation
