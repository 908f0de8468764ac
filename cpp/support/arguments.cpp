#include "support/arguments.h"

#include <cstdio>
#include <stdexcept>

namespace lagfast {

void refuse(const std::string& message) { throw std::invalid_argument(message); }

std::string whole_text(int64_t number) {
  std::string text = std::to_string(number);
  const int first_digit = number < 0;
  for (int end = static_cast<int>(text.size()) - 3; end > first_digit; end -= 3) {
    text.insert(end, ",");
  }
  return text;
}

std::string real_text(double number) {
  char text[32];
  std::snprintf(text, sizeof text, "%g", number);
  return text;
}

std::string tuple_text(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return "(" + text + ")";
}

double checked_real(const char* name, double value, double low, double high) {
  if (value >= low && value <= high) return value;
  refuse(std::string(name) + " must be from " + real_text(low) + " to " + real_text(high) +
         ", not " + real_text(value));
}

int64_t checked_whole(const char* name, int64_t value, int64_t low, int64_t high) {
  if (value >= low && value <= high) return value;
  refuse(std::string(name) + " must be a whole number from " + whole_text(low) + " to " +
         whole_text(high) + ", not " + std::to_string(value));
}

}  // namespace lagfast
