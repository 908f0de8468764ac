// Reads one output array's shape as images, anchors, a grid and channels.
#pragma once

#include "decoder/description.h"

namespace lagfast {

struct Grid {
  View view;  // of the first channel
  int64_t images, height, width;
  int64_t channels;  // for each anchor
};

// What messages call array `index`, if each level has `per_level`: as in "heads[1][0]".
std::string array_name(const Description& description, size_t index, size_t per_level);

// A level's array, or one of its arrays.
Grid head_grid(const Description& description, Tensors outputs, size_t index, size_t per_level);

// A (B, N, channels) array, or (B, channels, N) if it is `planar`, as one row of N cells.
Grid rows_grid(const Description& description, const Tensor& array, bool planar);

// Gives integers their scale and zero point, and refuses them if they have none.
void quantise(const Description& description, Tensors outputs, size_t index, size_t per_level,
              View& view);

inline View moved(View view, int64_t elements) {
  // An empty array may have no address to count from.
  const auto address = reinterpret_cast<uintptr_t>(view.data) + elements * bytes_of(view.type);
  view.data = reinterpret_cast<const void*>(address);
  return view;
}

}  // namespace lagfast
