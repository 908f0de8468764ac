// From a photo to a network's input, and from its detections back to the photo. Wrong arguments
// throw std::invalid_argument.
//
//   const lagfast::Frame frame({640, 640}, {1920, 1080});
//   lagfast::letterbox({pixels, 1920 * 3}, frame, input);
//   const lagfast::PhotoDetections found = decoder.in_photo(run_network(input), {frame})[0];
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lagfast/types.h"

namespace lagfast {

struct ImageSize {
  int64_t width, height;
};

enum class Resize {
  letterbox,   // scaled to fit, and put in the middle
  top_left,    // scaled to fit, and put in that corner
  stretch,     // scaled to fill
  long_short,  // its long side fits the input's long side, and its short side the short one
  none,
};

// Where a photo lies in a network's input.
struct Frame {
  // With a stride, the border is only as wide as a multiple of it needs, and `input` shrinks.
  Frame(ImageSize input_size, ImageSize image_size, Resize resize = Resize::letterbox,
        int64_t stride = 0);

  // From the input's pixels to the photo's. Upright boxes are clipped, and rotated ones are not.
  void to_photo(BoxFormat format, double* box) const;

  ImageSize input, image;
  ImageSize resized;  // the photo within the input
  int64_t left = 0, top = 0;
};

// Three bytes for each pixel. Its size is the frame's.
struct Photo {
  const uint8_t* pixels;
  int64_t row_bytes;
  bool is_bgr = false;  // as OpenCV has it. The input is always RGB.
};

// Writes (3, H, W) or (H, W, 3) values: floats from 0 to 1, or bytes. The photo is resized as by
// OpenCV's INTER_LINEAR, and the border is the trainers' grey.
void letterbox(Photo photo, const Frame& frame, float* input, bool channels_last = false);
void letterbox(Photo photo, const Frame& frame, uint8_t* input, bool channels_last = false);

// The part of a mask that lies inside its box.
struct Mask {
  int64_t x, y, width, height;
  size_t start;  // of its (height, width) bytes in `mask_pixels`, which are 0 or 1
};

// One image's, best first.
struct PhotoDetections {
  int box_columns = 4;  // x1, y1, x2, y2; or 5, as BoxFormat::cxcywhr
  std::vector<float> boxes;
  std::vector<float> scores;
  std::vector<int64_t> classes;
  std::vector<float> keypoints;  // (detections, keypoints, 2 or 3)
  std::vector<Mask> masks;
  std::vector<uint8_t> mask_pixels;

  size_t size() const { return scores.size(); }
};

}  // namespace lagfast
