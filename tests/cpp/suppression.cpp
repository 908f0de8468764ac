// A grid serves boxes that are spread out, and gives way to the tree where they crowd.
#include <cmath>

#include "cpu/suppression/suppress.h"
#include "testing.h"

using namespace lagfast;
using namespace lagfast::suppression;

// Boxes within a square of this side, whose own sides span so many decades from 8.
bool suits_the_grid(float side, float decades) {
  std::mt19937 random(0);
  const auto share = [&] { return static_cast<float>(random() % 4096) / 4096; };
  std::vector<Box<float>> boxes(2600);
  for (Box<float>& box : boxes) {
    const float x = share() * side, y = share() * side;
    const float w = 4 * std::pow(10.0f, decades * share()),
                h = 4 * std::pow(10.0f, decades * share());
    box = {x - w, y - h, x + w, y + h};
  }
  const auto count = static_cast<uint32_t>(boxes.size());
  const std::vector<int32_t> labels(count);
  const Ranked<float> ranked{boxes.data(), labels.data(), count};
  const Rule<float> rule = upright_rule<float>(0.8);

  const BoxGrid<float, Bucket<float>> grid(count, [&](uint32_t i) { return boxes[i]; });
  const UprightGridLeaves<float>& leaves = shape_leaves();
  std::vector<uint32_t> by_grid(count), by_tree(count);
  const int64_t kept = leaves.keep_in_grid(ranked, rule, grid.view(), count, by_grid.data());
  if (kept < 0) return false;
  CHECK(kept == keep_by_tree<Box<float>>({boxes.data(), ranked, rule}, count, by_tree.data()));
  CHECK(by_grid == by_tree);
  return true;
}

int main() {
  CHECK(suits_the_grid(500, 0.7f));
  CHECK(!suits_the_grid(2.5f, 3));  // as the scene "one spot" of the Python tests
}
