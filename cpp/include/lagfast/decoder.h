// From a YOLO network's outputs to detections. docs/inference.md explains each option.
//
//   lagfast::DecoderOptions options;
//   options.layout = lagfast::Layout::yolov8;
//   lagfast::Decoder decoder(options);
//   lagfast::Detections found = decoder(lagfast::Tensor(output, {1, 84, 8400}));
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "lagfast/photo.h"
#include "lagfast/tensor.h"
#include "lagfast/version.h"

namespace lagfast {

// Raw heads: the outputs of a model's last convolutions.
enum class Style { yolov3, yolov4, yolov5, yolov7, yolov8, yolo26, yolox };

// Rows that the model has already decoded.
enum class Layout { yolov5, yolov7, yolov8, end_to_end };

// An integer q stands for (q - zero_point) * scale. A scale of 0 marks an array of floats.
struct Quantization {
  double scale = 0;
  double zero_point = 0;
};

// The parts of raw heads that have had their sigmoid, if their style has one.
struct Activated {
  Activated(bool all = false) : boxes(all), classes(all), angle(all), keypoints(all) {}
  explicit operator bool() const { return boxes || classes || angle || keypoints; }

  bool boxes, classes /* and the objectness */, angle, keypoints /* their visibility */;
};

struct DecoderOptions {
  // Set one of these two. With num_classes and neither, the shape of the rows tells their layout.
  std::optional<Style> style;
  std::optional<Layout> layout;

  // For raw heads. Each list follows the order of the levels.
  std::vector<std::vector<std::array<double, 2>>> anchors;  // width and height, in pixels
  std::vector<double> strides;
  std::vector<double> scale_xy = {1};  // YOLOv4's: one number, or one for each level
  std::optional<int64_t> bins;         // for each side of a box; 16 in YOLOv8, and 1 in YOLO26
  Activated activated;
  // Width and height, if all levels come as the rows of one (B, N, channels) array.
  std::optional<std::array<int64_t, 2>> input_size;

  // With it, every channel is accounted for, so outputs of another kind are refused.
  std::optional<int64_t> num_classes;
  // What follows the classes. Set at most one of these four.
  int64_t masks = 0;  // coefficients of the prototypes, which are the last output
  std::optional<std::array<int64_t, 2>> keypoints;  // how many, and 2 or 3 numbers for each
  bool rotated = false;
  int64_t nm = 0;  // channels that only pass through

  bool channels_last = false;
  std::vector<Quantization> quantization;  // one for all arrays, or one for each

  double conf_thres = 0.25;
  double iou_thres = 0.45;
  std::optional<std::vector<int64_t>> classes;  // keep only these
  bool agnostic = false;
  bool multi_label = false;
  int64_t max_det = 300;
};

// Each image's detections, best first. A row is x1, y1, x2, y2, score, class and any extras. With
// `rotated`, it is cx, cy, w, h, degrees, score and class.
struct Detections {
  int columns = 0;
  std::vector<float> values;          // every image's rows, one after another
  std::vector<int64_t> starts = {0};  // the first row of each image, and then the number of rows

  int64_t images() const { return static_cast<int64_t>(starts.size()) - 1; }
  int64_t count(int64_t image) const { return starts[image + 1] - starts[image]; }
  const float* row(int64_t image, int64_t index) const {
    return values.data() + (starts[image] + index) * columns;
  }
};

// Wrong options or outputs throw std::invalid_argument, with the likely cause. After its first call
// for a shape, a decoder allocates nothing but its result. Give each thread its own decoder.
//
// The outputs of raw heads are listed level by level. A level is one array, or its box, class and
// extra arrays in that order.
class Decoder {
 public:
  explicit Decoder(const DecoderOptions& options);
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;
  ~Decoder();

  Detections operator()(Tensors outputs);

  // Each image's detections in its photo's pixels, with keypoints and masks. Give one frame for
  // each image, or one for all.
  std::vector<PhotoDetections> in_photo(Tensors outputs, const std::vector<Frame>& frames);

  // How many numbers a detection has. It reads only the outputs' shapes.
  int columns(Tensors outputs);

  // The same detections in the caller's memory, with zeros past each image's count. An image whose
  // values the call above would refuse gets a count of -1.
  void padded(Tensors outputs, float* rows /* (B, max_det, columns) */, int32_t* counts /* (B,) */);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lagfast
