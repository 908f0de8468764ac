#include "support/text_rows.h"

#include <algorithm>
#include <cmath>

namespace lagfast {
namespace {

constexpr int kMostExponent = 300;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_space(char c) { return c == ' ' || c == '\t' || c == '"' || c == '\f' || c == '\v'; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

char separator_of(std::string_view line) {
  if (line.find(';') != line.npos) return ';';
  bool has_spaces = false;
  for (size_t i = 1; i + 1 < line.size(); ++i) {
    if (!is_space(line[i])) continue;
    if (line[i - 1] == ',' || line[i + 1] == ',') return ',';
    has_spaces = true;
  }
  return has_spaces ? ' ' : ',';
}

// Our own, since strtod follows the locale. It is exact up to 15 digits and 22 decimals. Beyond
// that it is within a few ulps of a double, and boxes are floats.
double number_in(std::string_view field) {
  const char *at = field.data(), *const end = at + field.size();
  const auto skip = [&](char one, char other) {
    return at < end && (*at == one || *at == other) ? *at++ : '\0';
  };
  const bool is_negative = skip('-', '+') == '-';
  uint64_t digits = 0;
  int64_t count = 0, exponent = 0;
  const auto read_digits = [&](int step) {
    for (; at < end && is_digit(*at); ++at, ++count) {
      const bool has_room = digits < 100'000'000'000'000'000;
      if (has_room) digits = digits * 10 + (*at - '0');
      exponent += step + !has_room;
    }
  };
  read_digits(0);
  if (skip('.', ',')) read_digits(-1);
  if (skip('e', 'E')) {
    const int sign = skip('-', '+') == '-' ? -1 : 1;
    int stated = 0;
    if (at == end) return NAN;
    for (; at < end && is_digit(*at) && stated < 1000; ++at) stated = stated * 10 + (*at - '0');
    exponent += sign * stated;
  }
  if (count == 0 || at != end || exponent > kMostExponent) return NAN;
  double power = is_negative ? -1 : 1;
  for (int64_t left = std::abs(exponent); left > 0; --left) power *= 10;
  return exponent < 0 ? static_cast<double>(digits) / power : static_cast<double>(digits) * power;
}

}  // namespace

void split_fields(std::string_view line, std::vector<std::string_view>& fields) {
  fields.clear();
  line = trimmed(line);
  while (!line.empty() && (line.back() == ',' || line.back() == ';')) {
    line = trimmed(line.substr(0, line.size() - 1));
  }
  const char separator = separator_of(line);
  const auto ends_a_field = [&](char c) { return separator == ' ' ? is_space(c) : c == separator; };
  while (!line.empty()) {
    const size_t length = std::find_if(line.begin(), line.end(), ends_a_field) - line.begin();
    fields.push_back(trimmed(line.substr(0, length)));
    line = trimmed(line.substr(std::min(length + 1, line.size())));
  }
}

void read_rows(std::string_view text, TextRows& rows) {
  std::vector<std::string_view> fields;
  const auto ends_a_line = [](char c) { return c == '\n' || c == '\r'; };
  while (!text.empty()) {
    const size_t length = std::find_if(text.begin(), text.end(), ends_a_line) - text.begin();
    split_fields(text.substr(0, length), fields);
    for (const std::string_view field : fields) rows.values.push_back(number_in(field));
    if (!fields.empty()) rows.lengths.push_back(static_cast<int32_t>(fields.size()));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

}  // namespace lagfast
