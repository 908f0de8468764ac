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
Resize resize_named(std::string_view name);
void activate(std::string_view part, Activated& activated);

// The function that a decoder stands in for, if any. Training must not stop for an output of NaN.
// ultralytics' also compares rotated boxes by ProbIoU, and keeps their angle after the extras.
enum class DropIn { none, yolov5, ultralytics };

// As in `layout="yolov8"`.
std::string option_text(Style style);
std::string option_text(Layout layout);

struct Description {
  explicit Description(DecoderOptions given, DropIn stands_in_for = DropIn::none);

  // The style or the layout, as an option.
  std::string family() const;

  // The format of rows in this layout, for a description that leaves it open.
  RowFormat format_in(Layout layout) const;

  DropIn drop_in;
  DecoderOptions options;  // with one scale_xy for each level
  RowFormat format{};      // but for what only the outputs' shapes tell
  std::vector<Size> anchors;
  std::vector<uint32_t> wanted;  // as Selection has them
};

}  // namespace lagfast
