#include "cpu/photo/frame.h"

#include <algorithm>
#include <cmath>

#include "formulas/shapes.h"
#include "support/arguments.h"

namespace lagfast {
namespace {

constexpr int64_t kMaxImageSide = 1000000000;

ImageSize checked_size(const char* name, ImageSize size) {
  return {checked_whole(name, size.width, 1, kMaxImageSide),
          checked_whole(name, size.height, 1, kMaxImageSide)};
}

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

ImageSize resized_for(ImageSize input, ImageSize image, Resize resize) {
  if (resize == Resize::stretch) return input;
  if (resize == Resize::none) return image;
  if (resize == Resize::long_short &&
      (input.width < input.height) != (image.width < image.height)) {
    std::swap(input.width, input.height);
  }
  const double factor =
      std::min(ratio(input.width, image.width), ratio(input.height, image.height));
  const auto side = [&](int64_t own) {  // a half goes to the even number, as in the trainers
    return std::max<int64_t>(std::llrint(static_cast<double>(own) * factor), 1);
  };
  return {side(image.width), side(image.height)};
}

}  // namespace

Frame::Frame(ImageSize input_size, ImageSize image_size, Resize resize, int64_t stride)
    : input(checked_size("input_size", input_size)),
      image(checked_size("image_size", image_size)),
      resized(resized_for(input, image, resize)) {
  if (checked_whole("stride", stride, 0, 4096) > 0) {
    input = {divide_up(resized.width, stride) * stride, divide_up(resized.height, stride) * stride};
  }
  if (resize != Resize::letterbox) return;
  left = (input.width - resized.width) / 2;
  top = (input.height - resized.height) / 2;
}

void Frame::to_photo(BoxFormat format, double* box) const {
  const double scale_x = ratio(resized.width, image.width);
  const double scale_y = ratio(resized.height, image.height);
  const bool has_angle = columns_of(format) == 5;
  for (int i = 0; i < (has_angle ? 2 : columns_of(format)); i += 2) {
    box[i] = (box[i] - static_cast<double>(left)) / scale_x;
    box[i + 1] = (box[i + 1] - static_cast<double>(top)) / scale_y;
    if (format != BoxFormat::xyxy) continue;
    box[i] = clamped(box[i], 0.0, static_cast<double>(image.width));
    box[i + 1] = clamped(box[i + 1], 0.0, static_cast<double>(image.height));
  }
  if (!has_angle) return;
  const double scale = image.width > image.height ? scale_x : scale_y;
  const double longest = static_cast<double>(std::max(image.width, image.height));
  const double shortest = static_cast<double>(std::min(image.width, image.height));
  if (std::fabs(scale_x - scale_y) > 1 / longest + 1 / shortest) {  // more than rounding explains
    refuse("a stretched rotated box is no rectangle: letterbox the photo, or map its corners");
  }
  box[2] /= scale;
  box[3] /= scale;
}

namespace cpu {

void require_photo_within_input(const Frame& frame) {
  checked_size("the frame's input", frame.input);
  checked_size("the frame's image", frame.image);
  checked_size("the frame's resized image", frame.resized);
  if (frame.left < 0 || frame.left > frame.input.width - frame.resized.width || frame.top < 0 ||
      frame.top > frame.input.height - frame.resized.height) {
    refuse("the resized photo does not fit the frame's input size");
  }
}

}  // namespace cpu
}  // namespace lagfast
