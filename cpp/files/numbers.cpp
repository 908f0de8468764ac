#include "files/numbers.h"

#include <cstdlib>
#include <string>

#include "files/file.h"

namespace lagfast {
namespace {

constexpr size_t kMostBytes = 1 << 24;
constexpr int kMostExponent = 40;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Our own, since strtod follows the locale. It is exact up to 15 digits and 22 decimals. Beyond
// that it is within a few ulps of a double, and boxes are floats.
bool read_number(const char*& at, double& value) {
  const bool is_negative = *at == '-';
  at += is_negative;
  uint64_t digits = 0;
  int count = 0, exponent = 0;
  const auto read_digits = [&](int step) {
    for (; is_digit(*at) && count < 30; ++at, ++count) {
      const bool has_room = digits < 100'000'000'000'000'000;
      if (has_room) digits = digits * 10 + (*at - '0');
      exponent += step + !has_room;
    }
  };
  read_digits(0);
  if (*at == '.') ++at, read_digits(-1);
  if ((*at == 'e' || *at == 'E') && (at[1] == '-' || at[1] == '+') && is_digit(at[2]) &&
      is_digit(at[3])) {
    exponent += ((at[2] - '0') * 10 + (at[3] - '0')) * (at[1] == '-' ? -1 : 1);
    at += 4;
  }
  if (count == 0 || std::abs(exponent) > kMostExponent) return false;
  double power = is_negative ? -1 : 1;
  for (int left = std::abs(exponent); left > 0; --left) power *= 10;
  value = exponent < 0 ? static_cast<double>(digits) / power : static_cast<double>(digits) * power;
  return true;
}

// Up to the end of the line. With spaces and commas mixed, a comma may be a decimal one.
bool read_row(const char*& at, NumberRows& rows) {
  const auto skip_spaces = [&] {
    const char* const start = at;
    while (*at == ' ' || *at == '\t') ++at;
    return at != start;
  };
  const auto is_at_the_end = [&] { return *at == '\n' || *at == '\r'; };
  int32_t length = 0;
  bool has_commas = false, has_spaces = false;
  for (skip_spaces(); !is_at_the_end(); ++length) {
    if (!read_number(at, rows.values.emplace_back())) return false;
    const bool is_comma = *at == ',';
    at += is_comma;
    const bool is_space = skip_spaces();
    if (is_at_the_end()) continue;
    has_commas |= is_comma;
    has_spaces |= is_space && !is_comma;
    if (has_commas == has_spaces || !(is_comma || is_space)) return false;
  }
  if (length > 0) rows.lengths.push_back(length);
  return true;
}

}  // namespace

bool read_numbers(const char* path, NumberRows& rows) {
  const File file(fopen(path, "rb"));
  if (!file) return false;
  setvbuf(file.get(), nullptr, _IONBF, 0);
  std::string text;
  char block[1 << 14];
  while (!feof(file.get())) {
    text.append(block, fread(block, 1, sizeof block, file.get()));
    if (ferror(file.get()) || text.size() > kMostBytes) return false;
  }
  text += '\n';
  const size_t start = text.compare(0, 3, "\xEF\xBB\xBF") == 0 ? 3 : 0;  // a byte-order mark
  for (const char* at = text.data() + start; at != text.data() + text.size(); ++at) {
    if (!read_row(at, rows)) return false;
  }
  return true;
}

}  // namespace lagfast
