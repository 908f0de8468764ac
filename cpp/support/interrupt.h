// Lets the program that hosts the engine stop a long call.
#pragma once

#include <chrono>

namespace lagfast {

// While one of these lives, long ops on its thread call `check` now and then. To stop them, throw.
class InterruptScope {
 public:
  explicit InterruptScope(void (*check)()) : check_(check), outer_(current_) { current_ = this; }
  ~InterruptScope() { current_ = outer_; }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  static void poll() {
    if (!current_) return;
    const auto now = Clock::now();
    if (now < current_->due_) return;
    const bool first_poll = current_->due_ == Clock::time_point{};
    current_->due_ = now + std::chrono::milliseconds(50);
    if (!first_poll) current_->check_();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static inline thread_local InterruptScope* current_ = nullptr;
  void (*check_)();
  InterruptScope* outer_;
  Clock::time_point due_{};
};

inline void poll_interrupt() { InterruptScope::poll(); }

}  // namespace lagfast
