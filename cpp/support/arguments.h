// Refusing a wrong argument, in words that serve callers in C++ and in Python alike.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lagfast {

// Throws std::invalid_argument.
[[noreturn]] void refuse(const std::string& message);

// With commas between the thousands.
std::string whole_text(int64_t number);
// With up to six digits.
std::string real_text(double number);
// As in "(1, 84, 8400)".
std::string tuple_text(const std::vector<std::string>& items);

double checked_real(const char* name, double value, double low, double high);
int64_t checked_whole(const char* name, int64_t value, int64_t low, int64_t high);

}  // namespace lagfast
