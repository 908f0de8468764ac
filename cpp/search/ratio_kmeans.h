// k-means on the rotated aspect ratio. In one dimension, dynamic programming finds the optimum.
#pragma once

#include <vector>

#include "search/layer_cells.h"

namespace lagfast {

// The grid that keeps the most of each box's aspect ratio.
constexpr SizeGrid kRatioGrid{kMaxGridBits, true};

// The ascending centres in x, with ratios binned 2^bits to an octave. If fewer than k bins are
// occupied, each is a centre.
std::vector<float> ratio_centres(const LayerCells& cells, int k, int bits);

// The same on boxes, as aspect ratios w/h. Centres repeat if there are fewer than k distinct
// ratios.
std::vector<float> ratio_kmeans(SizeList boxes, int k);

}  // namespace lagfast
