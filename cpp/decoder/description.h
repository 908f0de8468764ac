// A decoder's options, checked once, in the form that the engine reads.
#pragma once

#include <string>
#include <string_view>

#include "formulas/decoding.h"
#include "lagfast/decoder.h"

namespace lagfast {

constexpr int64_t kMaxRows = 1 << 30;  // in an image
constexpr int64_t kMaxChannels = 1 << 20;
constexpr int64_t kMaxImages = 1 << 20;

// By their names in Python. An unknown name is refused.
Style style_named(std::string_view name);
Layout layout_named(std::string_view name);

struct Description {
  // `like_ultralytics` is for the drop-in: see RowFormat. Its `nm` does not count the angle.
  explicit Description(DecoderOptions given, bool like_ultralytics = false);

  // As in `style="yolov8"`.
  std::string family() const;

  DecoderOptions options;  // with one scale_xy for each level
  RowFormat format{};      // but for what only the outputs' shapes tell
  std::vector<Size> anchors;
  std::vector<uint32_t> wanted;  // as Selection has them
};

}  // namespace lagfast
