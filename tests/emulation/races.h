// Tells ThreadSanitizer what CUDA orders, and nothing else. Without LAGFAST_RACES it does nothing.
//
// Within a block, each thread is a fiber of the sanitizer's, and only barriers order them. Blocks
// then run one after another, since they share the same shared memory. Between blocks, a few real
// threads each run some of the blocks, with their own shared memory, and nothing orders those.
#pragma once

#ifdef LAGFAST_RACES
#include <sanitizer/tsan_interface.h>

extern "C" void __tsan_ignore_thread_begin();
extern "C" void __tsan_ignore_thread_end();
#endif

namespace emulation::races {

enum class Check { nothing, within_blocks, between_blocks };
inline Check check = Check::nothing;

#ifdef LAGFAST_RACES
inline bool has_fibers() { return check == Check::within_blocks; }
inline void* new_fiber() { return has_fibers() ? __tsan_create_fiber(0) : nullptr; }
inline void* this_fiber() { return __tsan_get_current_fiber(); }

inline void switch_to(void* fiber) {
  if (has_fibers()) __tsan_switch_to_fiber(fiber, __tsan_switch_to_fiber_no_sync);
}

// All before a release comes before all after a later acquire of the same tag.
inline void release(void* tag) {
  if (has_fibers()) __tsan_release(tag);
}
inline void acquire(void* tag) {
  if (has_fibers()) __tsan_acquire(tag);
}

// The scheduler is not instrumented, but the sanitizer would still see its calls of memmove.
inline void watch(bool is_in_kernel) {
  if (has_fibers()) is_in_kernel ? __tsan_ignore_thread_end() : __tsan_ignore_thread_begin();
}
#else
inline void* new_fiber() { return nullptr; }
inline void* this_fiber() { return nullptr; }
inline void switch_to(void*) {}
inline void release(void*) {}
inline void acquire(void*) {}
inline void watch(bool) {}
#endif

}  // namespace emulation::races
