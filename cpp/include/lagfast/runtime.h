// How the CPU engine uses the processor. Neither setting changes any result.
#pragma once

#include <string>
#include <vector>

namespace lagfast {

// The most threads that one call uses, the caller's among them. It is 1 until it is set.
int thread_count();
void set_thread_count(int count);

// The SIMD levels that this processor runs, from "baseline" upwards. The last is the default.
std::vector<std::string> simd_levels();
void set_simd_level(const std::string& name);

}  // namespace lagfast
