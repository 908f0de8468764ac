// Where a search begins.
#pragma once

#include <vector>

#include "search/layer_cells.h"

namespace lagfast {

// Algorithm 1, lines 11 to 14: k-means on x, each centre at the layer's default diagonal.
std::vector<Size> paper_start(const LayerCells& cells, int anchors, float diagonal, int ratio_bits);

// YOLOv5's start: k-means on width and height, each divided by its standard deviation.
std::vector<Size> kmeans_start(const WeightedSizes& cells, int anchors, uint64_t key);

// Anchors drawn from the cells, each favouring those that the earlier ones fit badly.
std::vector<Size> scattered_start(const WeightedSizes& cells, int anchors, uint64_t key);

}  // namespace lagfast
