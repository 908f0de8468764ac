// A small thread pool that starts on first use and starts again after a fork.
#pragma once

#include <algorithm>
#include <cstdint>

#include "lagfast/runtime.h"

namespace lagfast {

// Refers to a callable, which must outlive it. Unlike std::function, it never allocates.
class TaskRef {
 public:
  template <class Task>
  TaskRef(const Task& task)
      : task_(&task), call_([](const void* own, int64_t index, int worker) {
          (*static_cast<const Task*>(own))(index, worker);
        }) {}

  void operator()(int64_t index, int worker) const { call_(task_, index, worker); }

 private:
  const void* task_;
  void (*call_)(const void*, int64_t, int);
};

// Calls task(index, worker) for each index below `tasks`, on at most `workers` threads, the caller
// among them. No two concurrent calls share a `worker`, which is below `workers`. The first
// exception stops the rest and is rethrown. If the pool is taken, the caller works alone.
void parallel_for(int64_t tasks, int workers, TaskRef task);

// The same over slices of a range: task(begin, end, worker).
template <class Task>
void parallel_slices(int64_t count, int64_t slice, int workers, const Task& task) {
  parallel_for((count + slice - 1) / slice, workers, [&](int64_t index, int worker) {
    task(index * slice, std::min(count, (index + 1) * slice), worker);
  });
}

}  // namespace lagfast
