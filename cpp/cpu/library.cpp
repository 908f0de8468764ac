// The public headers, on the CPU: each checks its arguments, and calls an op.
#include "cpu/detect.h"
#include "cpu/merging/merge.h"
#include "cpu/photo/results.h"
#include "decoder/plan.h"
#include "lagfast/boxes.h"
#include "lagfast/decoder.h"
#include "lagfast/tiles.h"
#include "ops/iou.h"
#include "ops/nms.h"
#include "support/arguments.h"

namespace lagfast {

struct Decoder::State {
  Description description;
  Plan plan{};
  cpu::Detector detector{true};
};

Decoder::Decoder(const DecoderOptions& options) : state_(new State{Description(options)}) {}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

Detections Decoder::operator()(Tensors outputs) {
  auto& [description, plan, detector] = *state_;
  const Predictions& predictions = plan.fit(description, outputs);
  detector.detect(predictions);
  detector.require_plausible(description, predictions);

  Detections found{
      detection_columns(predictions.format), {}, std::vector<int64_t>(predictions.images + 1)};
  for (int image = 0; image < predictions.images; ++image) {
    const auto count = static_cast<int64_t>(detector.found(image).sources.size());
    found.starts[image + 1] = found.starts[image] + count;
  }
  found.values.reserve(found.starts.back() * found.columns);
  for (int image = 0; image < predictions.images; ++image) {
    const std::vector<float>& values = detector.found(image).values;
    found.values.insert(found.values.end(), values.begin(), values.end());
  }
  return found;
}

std::vector<PhotoDetections> Decoder::in_photo(Tensors outputs, const std::vector<Frame>& frames) {
  auto& [description, plan, detector] = *state_;
  return cpu::detect_in_photos(description, plan, detector, outputs, frames);
}

int Decoder::columns(Tensors outputs) {
  return detection_columns(state_->plan.fit(state_->description, outputs).format);
}

void Decoder::padded(Tensors outputs, float* rows, int32_t* counts) {
  auto& [description, plan, detector] = *state_;
  const int rows_each = padded_rows(description);
  const Predictions& predictions = plan.fit(description, outputs);
  detector.detect(predictions);
  detector.write_padded(predictions, rows_each, rows, counts);
}

std::vector<int64_t> nms(Boxes boxes, const float* scores, double iou_threshold,
                         const int64_t* labels) {
  std::vector<int64_t> kept;
  cpu::nms({checked_boxes(boxes, boxes.format), scores, labels, false},
           checked_real("iou_threshold", iou_threshold, 0, 1), [&](int64_t count) {
             kept.resize(count);
             return kept.data();
           });
  return kept;
}

std::vector<float> box_iou(Boxes rows, Boxes columns) {
  const BoxArray first = checked_boxes(rows, rows.format),
                 second = checked_boxes(columns, rows.format);
  std::vector<float> ious(rows.count * columns.count);
  if (!ious.empty()) cpu::box_iou(first, second, 1, ious.data());
  return ious;
}

std::vector<double> merge_tiles(const std::vector<Tile>& tiles, BoxFormat format, double threshold,
                                bool agnostic) {
  const size_t columns = columns_of(format) + 2;
  std::vector<double> rows;
  std::vector<int64_t> counts;
  std::vector<Box<double>> windows;
  for (const Tile& tile : tiles) {
    const Box<double> window{tile.window[0], tile.window[1], tile.window[2], tile.window[3]};
    if (!is_finite(window) || window.x2 <= window.x1 || window.y2 <= window.y1) {
      refuse("the window of tile " + std::to_string(windows.size()) + " must be x1, y1, x2, y2");
    }
    if (tile.rows.size() % columns != 0) {
      refuse("the rows of tile " + std::to_string(windows.size()) + " must have " +
             std::to_string(columns) + " numbers each");
    }
    windows.push_back(window);
    counts.push_back(static_cast<int64_t>(tile.rows.size() / columns));
    rows.insert(rows.end(), tile.rows.begin(), tile.rows.end());
  }
  checked_whole("the number of detections", static_cast<int64_t>(rows.size() / columns), 0,
                INT32_MAX);
  const cpu::Tiles all{rows.data(), format, counts.data(), windows.data(),
                       static_cast<int64_t>(tiles.size())};
  return cpu::merge_tiles(all, checked_real("threshold", threshold, 0, 1), agnostic);
}

}  // namespace lagfast
