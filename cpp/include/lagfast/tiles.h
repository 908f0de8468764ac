// One set of detections for a scene, from those of its tiles. docs/aerial.md has the rules.
#pragma once

#include <array>
#include <vector>

namespace lagfast {

struct Detection {
  double x1, y1, x2, y2;
  double score;
  int label;
};

struct Tile {
  std::array<double, 4> window;       // x1, y1, x2 and y2 in the scene
  std::vector<Detection> detections;  // counted from the window's corner
};

// In the scene's pixels, by falling score. Wrong arguments throw std::invalid_argument.
std::vector<Detection> merge_tiles(const std::vector<Tile>& tiles, double threshold = 0.5,
                                   bool agnostic = false);

}  // namespace lagfast
