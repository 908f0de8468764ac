#include "support/threads.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "support/interrupt.h"

namespace lagfast {
namespace {

struct Job {
  const TaskRef task;
  const int64_t tasks;
  std::atomic<int64_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure{};

  void work(int worker) noexcept {
    attempt([&] {
      for (int64_t index = next++; index < tasks && !failed; index = next++) {
        task(index, worker);
        poll_interrupt();
      }
    });
  }

  template <class Step>
  void attempt(const Step& step) noexcept {
    try {
      step();
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
};

// Only the caller hears of Ctrl-C. A helper in a long task learns of it from the job.
void help_with(Job& job, int worker) {
  struct Abandoned {};
  static thread_local const Job* helped;
  helped = &job;
  const InterruptScope abandonable([] {
    if (helped->failed) throw Abandoned{};
  });
  job.work(worker);
}

// Waking a thread takes as long as a small job, so look out for a moment before sleeping.
template <class Condition>
void spin_briefly(const Condition& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

class Pool {
 public:
  bool try_run(Job& job, int helpers) {
    if (taken_.exchange(true)) return false;
    hire(helpers);
    {
      const std::lock_guard lock(mutex_);
      job_ = &job;
      vacancies_ = helpers;
    }
    for (int i = 0; i < helpers; ++i) posted_.notify_one();
    job.work(0);
    {
      // Helpers that have not arrived yet are not waited for.
      const std::lock_guard lock(mutex_);
      vacancies_ = 0;
    }
    const auto all_left = [&] { return working_ == 0; };
    spin_briefly(all_left);
    while (!wait_briefly(all_left)) job.attempt(poll_interrupt);
    taken_ = false;
    return true;
  }

 private:
  template <class Condition>
  bool wait_briefly(const Condition& done) {
    std::unique_lock lock(mutex_);
    return left_.wait_for(lock, std::chrono::milliseconds(50), done);
  }

  void hire(int helpers) noexcept {
    try {
      for (; hired_ < helpers; ++hired_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {
      // The system has no more threads to give. Those we have do the same work.
    }
  }

  void serve() {
    const auto wanted = [&] { return vacancies_ > 0; };
    for (;;) {
      spin_briefly(wanted);
      std::unique_lock lock(mutex_);
      posted_.wait(lock, wanted);
      const int worker = vacancies_--;
      Job& job = *job_;
      ++working_;
      lock.unlock();
      help_with(job, worker);
      lock.lock();
      if (--working_ == 0) left_.notify_one();
    }
  }

  std::atomic<bool> taken_{false};
  int hired_ = 0;
  std::mutex mutex_;
  std::condition_variable posted_, left_;
  Job* job_ = nullptr;
  std::atomic<int> vacancies_{0}, working_{0};
};

// Never destroyed: its threads outlive main, and in a forked child its locks may be held for ever.
Pool* pool = [] {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
  return new Pool;
}();

std::atomic<int> threads{1};

}  // namespace

int thread_count() { return threads; }

void set_thread_count(int count) { threads = std::max(count, 1); }

void parallel_for(int64_t tasks, int workers, TaskRef task) {
  if (tasks == 1) return task(0, 0);
  Job job{task, tasks};
  const int helpers = static_cast<int>(std::min<int64_t>(workers, tasks)) - 1;
  if (helpers < 1 || !pool->try_run(job, helpers)) job.work(0);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace lagfast
