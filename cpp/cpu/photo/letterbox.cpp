#include <algorithm>
#include <vector>

#include "cpu/photo/frame.h"
#include "cpu/simd.h"
#include "support/arguments.h"
#include "support/threads.h"

namespace lagfast {
namespace {

constexpr uint8_t kGrey = 114;
constexpr int64_t kLinesInATask = 16;
constexpr int64_t kPixelsWorthAThread = 1 << 15;

// The photo's pixel before one of the resized photo, and the weight of the pixel after it.
struct Source {
  int64_t before;
  float weight;
};

Source source_of(int64_t pixel, int64_t resized, int64_t original) {
  const double scale = static_cast<double>(original) / static_cast<double>(resized);
  const double place = clamped((static_cast<double>(pixel) + 0.5) * scale - 0.5, 0.0,
                               static_cast<double>(original - 1));
  const auto before = static_cast<int64_t>(place);
  return {before, static_cast<float>(place - static_cast<double>(before))};
}

// The leaves read eight bytes at any pixel, which would pass the end of the photo's last lines.
class Lines {
 public:
  Lines(Photo photo, ImageSize size) : photo_(photo) {
    first_copied_ = std::max<int64_t>(size.height - (size.width == 1 ? 2 : 1), 0);
    const uint8_t* const start = photo.pixels + first_copied_ * photo.row_bytes;
    copy_.assign(start, photo.pixels + (size.height - 1) * photo.row_bytes + 3 * size.width);
    copy_.resize(copy_.size() + 8);
  }

  const uint8_t* operator[](int64_t y) const {
    if (y < first_copied_) return photo_.pixels + y * photo_.row_bytes;
    return copy_.data() + (y - first_copied_) * photo_.row_bytes;
  }

 private:
  Photo photo_;
  int64_t first_copied_;
  std::vector<uint8_t> copy_;
};

template <class Value>
void fill_input(Photo photo, const Frame& frame, Value* input, bool channels_last, Value grey,
                void (*resize)(const PixelSources&, Value* const*, int)) {
  cpu::require_photo_within_input(frame);
  checked_whole("row_bytes", photo.row_bytes, 3 * frame.image.width, INT64_MAX);
  const int64_t width = frame.input.width, height = frame.input.height;
  std::vector<uint32_t> offsets(frame.resized.width);
  std::vector<float> across(frame.resized.width);
  for (int64_t x = 0; x < frame.resized.width; ++x) {
    const Source source = source_of(x, frame.resized.width, frame.image.width);
    offsets[x] = static_cast<uint32_t>(3 * source.before);
    across[x] = source.weight;
  }
  const Lines lines(photo, frame.image);
  const int step = channels_last ? 3 : 1;
  const int64_t plane = channels_last ? 1 : width * height;

  const auto fill_line = [&](int64_t y) {
    Value* const line = input + y * width * step;
    const auto paint = [&](int64_t begin, int64_t end) {
      for (int channel = 0; channel < 3 / step; ++channel) {
        std::fill(line + channel * plane + begin * step, line + channel * plane + end * step, grey);
      }
    };
    if (y < frame.top || y >= frame.top + frame.resized.height) return paint(0, width);
    paint(0, frame.left);
    paint(frame.left + frame.resized.width, width);
    const auto [above, down] = source_of(y - frame.top, frame.resized.height, frame.image.height);
    for (int64_t x = 0; x < frame.resized.width; x += kPixelTile) {
      Value* const first = line + (frame.left + x) * step;
      Value* channels[] = {first, first + plane, first + 2 * plane};
      if (photo.is_bgr) std::swap(channels[0], channels[2]);
      const auto count = static_cast<int>(std::min<int64_t>(kPixelTile, frame.resized.width - x));
      resize({lines[above], lines[above + (down > 0)], down, &offsets[x], &across[x], count},
             channels, step);
    }
  };
  const auto workers = std::clamp<int64_t>(width * height / kPixelsWorthAThread, 1, thread_count());
  parallel_slices(height, kLinesInATask, static_cast<int>(workers),
                  [&](int64_t begin, int64_t end, int) {
                    for (int64_t y = begin; y < end; ++y) fill_line(y);
                  });
}

}  // namespace

void letterbox(Photo photo, const Frame& frame, float* input, bool channels_last) {
  fill_input(photo, frame, input, channels_last, kGrey / 255.0f, photo_leaves().resize_to_floats);
}

void letterbox(Photo photo, const Frame& frame, uint8_t* input, bool channels_last) {
  fill_input(photo, frame, input, channels_last, kGrey, photo_leaves().resize_to_bytes);
}

}  // namespace lagfast
