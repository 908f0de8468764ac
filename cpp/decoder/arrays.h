// Reads one output array's shape as images, anchors, a grid and channels.
#pragma once

#include "decoder/description.h"

namespace lagfast::decoder {

struct Grid {
  View view;  // of the first channel
  int64_t images, height, width;
  int64_t channels;  // for each anchor
};

// One of a call's outputs.
struct Output {
  const Description& description;
  Tensors all;
  size_t index;
  size_t per_level;  // how many arrays each level has; or 0 if this one belongs to no level

  const Tensor& array() const { return all[index]; }

  // What messages call it, as in "heads[1][0]".
  std::string name() const;
};

// A level's array, or one of its arrays. It may lack the axis of images.
Grid head_grid(Output output, int64_t anchors, bool channels_last);

// As (B, first, second), without the axes of length 1 that some runtimes add or leave out.
Tensor as_three_axes(Output output);

// A (B, N, channels) array, or (B, channels, N) if it is `planar`, as one row of N cells.
Grid rows_grid(const Tensor& array, bool planar);

// Gives integers their scale and zero point, and refuses them if they have none.
void quantise(Output output, View& view);

inline View moved(View view, int64_t elements) {
  // An empty array may have no address to count from.
  const auto address = reinterpret_cast<uintptr_t>(view.data) + elements * bytes_of(view.type);
  view.data = reinterpret_cast<const void*>(address);
  return view;
}

}  // namespace lagfast::decoder
