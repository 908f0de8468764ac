// Label files that hold nothing but rows of numbers, as nearly all of YOLO's and VisDrone's do.
#pragma once

#include <cstdint>
#include <vector>

namespace lagfast {

struct NumberRows {
  std::vector<double> values;    // row after row
  std::vector<int32_t> lengths;  // of each row that is not blank
};

// Appends a file's rows. Numbers stand between spaces, or between commas. Returns false for any
// other file, and for one that cannot be read: Python's reader then takes it, or words the error.
bool read_numbers(const char* path, NumberRows& rows);

}  // namespace lagfast
