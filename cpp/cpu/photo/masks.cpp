#include "cpu/photo/masks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/photo/frame.h"
#include "cpu/simd.h"
#include "decoder/arrays.h"
#include "support/threads.h"

namespace lagfast::cpu {
namespace {

constexpr size_t kPixelsWorthAThread = 1 << 17;

// ultralytics cuts the border off the logits, and enlarges the rest to the photo. Where the border
// ends within a cell, it first enlarges them until that is a whole pixel. This is by how much.
int64_t fineness_for(const Frame& frame, ImageSize cells) {
  const int64_t cell = std::max<int64_t>(frame.input.width / cells.width, 1);
  int64_t common = cell;
  for (const int64_t length : {frame.left, frame.top, frame.resized.width, frame.resized.height}) {
    common = std::gcd(common, length);
  }
  return cell / common;
}

// From the photo's pixels to the prototypes' cells, whose centres are at whole numbers.
class AxisMap {
 public:
  AxisMap(int64_t image, int64_t resized, int64_t border, int64_t input, int64_t cells,
          int64_t fineness)
      : last_cell_(static_cast<double>(cells - 1)), half_(0.5 / static_cast<double>(fineness)) {
    const double cells_per_input = static_cast<double>(cells) / static_cast<double>(input);
    const double start = static_cast<double>(border) * cells_per_input - 0.5;
    const double length = static_cast<double>(resized) * cells_per_input;
    step_ = length / static_cast<double>(image);
    origin_ = start + step_ / 2;
    lowest_ = start + half_;
    highest_ = std::max(start + length - half_, lowest_);
  }

  // `knots` and `weights` are the memory that the result points into.
  MaskAxis span(int64_t first, int pixels, std::vector<Knot>& knots,
                std::vector<float>& weights) const {
    int k = knot_before(place_of(first));
    const int last = knot_before(place_of(first + pixels - 1)) + 1;
    const auto first_cell = static_cast<int>(within_grid(place_of_knot(k)));
    knots.clear();
    weights.assign(pixels + kOverrun, 0);
    for (int i = 0; k <= last; ++k) {
      const double from = place_of_knot(k), to = place_of_knot(k + 1), share = 1 / (to - from);
      for (; i < pixels && (place_of(first + i) < to || k + 1 == last); ++i) {
        weights[i] = static_cast<float>(std::max(place_of(first + i) - from, 0.0) * share);
      }
      const auto cell = static_cast<int>(within_grid(from));
      knots.push_back({cell - first_cell, static_cast<float>(within_grid(from) - cell), i});
    }
    const int cells = knots.back().cell + 1 + (knots.back().weight > 0);
    return {pixels, first_cell, cells, knots.data(), weights.data()};
  }

 private:
  double place_of(int64_t pixel) const {
    return clamped(origin_ + static_cast<double>(pixel) * step_, lowest_, highest_);
  }

  double within_grid(double place) const { return clamped(place, 0.0, last_cell_); }

  // Two enlargements bend the logits at the fine pixels on either side of each cell's centre.
  double place_of_knot(int k) const { return half_ == 0.5 ? k : k / 2 + (k % 2 ? half_ : -half_); }

  int knot_before(double place) const {
    const auto cell = static_cast<int>(std::max(place + (half_ == 0.5 ? 0 : half_), 0.0));
    return half_ == 0.5 ? cell : 2 * cell + (place >= cell + half_);
  }

  double last_cell_, half_;  // half a fine pixel
  double origin_, step_, lowest_, highest_;
};

struct Bench {
  std::vector<Knot> x_knots, y_knots;
  std::vector<float> x_weights, y_weights, work;
};

// The pixels whose column is from x1 to below x2, and whose row is likewise.
Mask pixels_in(const float* box, ImageSize image, size_t start) {
  const auto pixel = [](float place, int64_t side) {
    return place > 0 ? std::min(static_cast<int64_t>(std::ceil(place)), side) : 0;
  };
  const int64_t x = pixel(box[0], image.width), y = pixel(box[1], image.height);
  return {x, y, std::max<int64_t>(pixel(box[2], image.width) - x, 0),
          std::max<int64_t>(pixel(box[3], image.height) - y, 0), start};
}

}  // namespace

std::vector<char> add_masks(const Prototypes& prototypes, int image, const Frame& frame,
                            const float* coefficients, int step, PhotoDetections& found) {
  require_photo_within_input(frame);
  size_t total = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    const Mask& mask = found.masks.emplace_back(pixels_in(&found.boxes[4 * i], frame.image, total));
    total += static_cast<size_t>(mask.width * mask.height) + kOverrun;
  }
  found.mask_pixels.resize(total);

  const int64_t fineness = fineness_for(frame, prototypes.size);
  const AxisMap across(frame.image.width, frame.resized.width, frame.left, frame.input.width,
                       prototypes.size.width, fineness);
  const AxisMap down(frame.image.height, frame.resized.height, frame.top, frame.input.height,
                     prototypes.size.height, fineness);
  const View view = decoder::moved(prototypes.view, image * prototypes.view.image_step);
  const auto workers = std::clamp<size_t>(total / kPixelsWorthAThread, 1, thread_count());
  std::vector<Bench> benches(workers);
  std::vector<char> are_empty(found.size(), true);
  parallel_for(found.size(), static_cast<int>(workers), [&](int64_t i, int worker) {
    const Mask& mask = found.masks[i];
    if (mask.width == 0 || mask.height == 0) return;
    Bench& bench = benches[worker];
    const MaskAxis x =
        across.span(mask.x, static_cast<int>(mask.width), bench.x_knots, bench.x_weights);
    const MaskAxis y =
        down.span(mask.y, static_cast<int>(mask.height), bench.y_knots, bench.y_weights);
    bench.work.resize(mask_work(x, y));
    bool is_empty;
    photo_leaves().draw_mask(view, prototypes.size.width, coefficients + i * step, prototypes.count,
                             x, y, bench.work.data(), &found.mask_pixels[mask.start], is_empty);
    are_empty[i] = is_empty;
  });
  return are_empty;
}

}  // namespace lagfast::cpu
