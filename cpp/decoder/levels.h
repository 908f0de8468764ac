// From a call's arrays to levels. Each function adds them to `levels`, and returns their format.
#pragma once

#include <stdexcept>
#include <vector>

#include "decoder/arrays.h"

namespace lagfast::decoder {

// A refusal that other options might mend. The plan adds which.
struct WrongChannels : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// The first `count` of the outputs are raw heads, listed level by level.
RowFormat fit_heads(const Description& description, Tensors outputs, size_t count,
                    std::vector<Level>& levels);

// The raw heads of all levels, as the rows of one array.
RowFormat fit_joined_heads(Output output, std::vector<Level>& levels);

RowFormat fit_decoded(Output output, const Tensor* further_rows, std::vector<Level>& levels);

// A level's arrays, whose channels are read as if they were joined.
struct Parts {
  static constexpr size_t kMost = 4;

  Grid grids[kMost];
  size_t count;
  bool has_extras_elsewhere;
};

// One anchor for each cell, and no views yet.
Level level_of(const Grid& grid);

// Sets the level's views, and the format's classes and extras. Returns what is wrong, if anything.
std::string find_channels(const Description& description, const Parts& parts, Level& level,
                          RowFormat& format);

// How many channels a row or a cell has in all, if there are so many classes.
int64_t channels_for(RowFormat format, int64_t classes);

}  // namespace lagfast::decoder
