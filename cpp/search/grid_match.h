// How often boxes reach an IoU threshold with anchors that lie on a grid, as in an RPN or
// RetinaNet. Augmentation moves every box, so each is tried at evenly spread places.
#pragma once

#include <array>
#include <vector>

#include "ops/summary.h"

namespace lagfast {

struct AnchorGrid {
  std::vector<Size> anchors;
  float stride;
};

// Shares of the boxes' places at which some anchor reaches the threshold.
struct GridMatch {
  double all;
  std::array<double, kCocoSizes> by_size;
  std::vector<double> by_layer;
};

GridMatch match_on_grids(SizeList boxes, const std::vector<AnchorGrid>& layers, float threshold);

}  // namespace lagfast
