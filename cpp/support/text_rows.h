// Splits the text of label files into rows of fields, and reads those that are numbers.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace lagfast {

struct TextRows {
  std::vector<double> values;    // of all fields, row after row. NaN stands for a word.
  std::vector<int32_t> lengths;  // how many fields each row has
};

// Semicolons separate the fields of a line that has any. Otherwise spaces do, unless the line has
// none or a comma stands beside one: then commas do. A comma within a field is a decimal one.
// Quotes count as spaces, and a blank line has no fields.
void split_fields(std::string_view line, std::vector<std::string_view>& fields);

// Appends the rows that are not blank. Lines end in \n, \r or both.
void read_rows(std::string_view text, TextRows& rows);

}  // namespace lagfast
