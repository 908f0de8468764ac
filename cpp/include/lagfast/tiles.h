// One set of detections for a scene, from those of its tiles. docs/aerial.md has the rules.
#pragma once

#include <array>
#include <vector>

#include "lagfast/types.h"

namespace lagfast {

struct Tile {
  std::array<double, 4> window;  // x1, y1, x2 and y2 in the scene
  // Row after row, as a Decoder gives them: a box from the window's corner, a score and a class.
  std::vector<float> rows;
};

// Rows of the same form, in the scene's pixels, by falling score. Wrong arguments throw
// std::invalid_argument.
std::vector<double> merge_tiles(const std::vector<Tile>& tiles, BoxFormat format = BoxFormat::xyxy,
                                double threshold = 0.5, bool agnostic = false);

}  // namespace lagfast
