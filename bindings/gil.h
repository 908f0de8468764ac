// Giving up and taking back Python's lock, in a way that survives the interpreter's exit.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "support/interrupt.h"

namespace lagfast::bindings {

// Python ends a daemon thread that asks for the lock during shutdown by unwinding its stack, which
// C++ answers with an abort. This stops such a thread where it is, until the process ends.
template <class Step>
auto parked_at_exit(const Step& step) {
  struct Guard {
    const int exceptions = std::uncaught_exceptions();
    bool returned = false;
    ~Guard() {
      const bool is_being_ended = !returned && std::uncaught_exceptions() == exceptions;
      while (is_being_ended) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  auto result = step();
  guard.returned = true;
  return result;
}

// Set while this thread runs an op without the lock.
inline thread_local PyThreadState* released_state = nullptr;

inline void release_lock() { released_state = PyEval_SaveThread(); }

// Inlined into a destructor, which may not throw, the guard could be optimised away.
PYBIND11_NOINLINE void take_lock() {
  parked_at_exit([] {
    PyEval_RestoreThread(std::exchange(released_state, nullptr));
    return 0;
  });
}

// Calls into Python, from within an op or not, on the thread that called the op.
template <class Step>
auto with_lock(const Step& step) {
  if (!released_state) return parked_at_exit(step);
  struct Held {
    Held() { take_lock(); }
    ~Held() { release_lock(); }
  } held;
  return parked_at_exit(step);
}

inline void check_signals() {
  with_lock([] { return PyErr_CheckSignals() == 0 ? 0 : throw pybind11::error_already_set(); });
}

// On Windows, Python ends that daemon thread with no unwinding, and frees its stack while the pool
// may still use it. So there only the main thread, which alone gets signals, asks in mid-op.
inline bool may_check_signals() {
#ifdef _WIN32
  static unsigned long main_thread = 0;  // guarded by Python's lock
  if (!main_thread) {
    const auto thread = pybind11::module_::import("threading").attr("main_thread")();
    main_thread = thread.attr("ident").cast<unsigned long>();
  }
  return PyThread_get_thread_ident() == main_thread;
#else
  return true;
#endif
}

// Runs an op without the lock, and lets Ctrl-C stop it.
template <class Op>
auto run(const Op& op) {
  const InterruptScope interruptible(may_check_signals() ? check_signals : +[] {});
  struct Released {
    Released() { release_lock(); }
    ~Released() { take_lock(); }
  } released;
  return op();
}

}  // namespace lagfast::bindings
