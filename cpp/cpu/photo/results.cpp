#include "cpu/photo/results.h"

#include <algorithm>
#include <cmath>

#include "cpu/photo/masks.h"
#include "support/arguments.h"

namespace lagfast::cpu {
namespace {

// A share of the input is at most 1, or somewhat more where a box crosses the edge.
constexpr float kLargestShare = 3;

// No metadata says so. In pixels, the rows of a grid reach across the whole input.
bool are_shares(const Predictions& predictions, int image, const Found& found) {
  if (is_raw(predictions.format) || found.sources.empty()) return false;
  const auto is_in_pixels = [&](Row row) {
    const Pose pose = pose_of(predictions, row);
    return std::max({pose.x, pose.y, pose.w, pose.h}) > kLargestShare;
  };
  for (const int source : found.sources) {
    if (is_in_pixels(row_at(predictions, image, source))) return false;
  }
  for (int probe = 0; probe < kProbes; ++probe) {
    if (is_in_pixels(probed_row(predictions, image, probe))) return false;
  }
  return true;
}

void require_grids_to_cover(const Predictions& predictions, ImageSize input) {
  const Level& level = predictions.levels[0];
  const auto covers = [&](int cells, int64_t side) {
    return std::fabs(cells * double{level.stride} - static_cast<double>(side)) < level.stride;
  };
  const int across = level.grid_width, down = level.cells / across;
  if (covers(across, input.width) && covers(down, input.height)) return;
  refuse("the heads are for an input of " + real_text(across * double{level.stride}) + " x " +
         real_text(down * double{level.stride}) + ", but the frame's is " +
         std::to_string(input.width) + " x " + std::to_string(input.height));
}

// `unit` is how many input pixels a coordinate of 1 stands for.
void add_detection(RowFormat format, const float* row, const Frame& frame, ImageSize unit,
                   PhotoDetections& found) {
  const double across = static_cast<double>(unit.width), down = static_cast<double>(unit.height);
  double box[] = {row[0] * across, row[1] * down, row[2] * across, row[3] * down, row[4]};
  frame.to_photo(format.rotated ? BoxFormat::cxcywhr : BoxFormat::xyxy, box);
  for (int i = 0; i < found.box_columns; ++i) found.boxes.push_back(static_cast<float>(box[i]));
  row += found.box_columns;
  found.scores.push_back(row[0]);
  // An export with integers inside may leave a class only near a whole number.
  found.classes.push_back(std::fabs(row[1]) < 1e9f ? std::lround(row[1]) : -1);

  if (format.kind_of_extras == Extras::weighed) return;
  for (const float* own = row + 2; own < row + 2 + format.extras; own += format.keypoint_width) {
    double point[] = {own[0] * across, own[1] * down, 0, 0};
    frame.to_photo(BoxFormat::xyxy, point);
    found.keypoints.push_back(static_cast<float>(point[0]));
    found.keypoints.push_back(static_cast<float>(point[1]));
    if (format.keypoint_width == 3) found.keypoints.push_back(own[2]);
  }
}

template <class Item>
void remove_marked(std::vector<Item>& items, size_t each, const std::vector<char>& marks) {
  size_t kept = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!marks[i / each]) items[kept++] = items[i];
  }
  items.resize(kept);
}

}  // namespace

std::vector<PhotoDetections> detect_in_photos(const Description& description, Plan& plan,
                                              Detector& detector, Tensors outputs,
                                              const std::vector<Frame>& frames) {
  const Predictions& predictions = plan.fit(description, outputs);
  const RowFormat format = predictions.format;
  if (frames.size() != 1 && frames.size() != static_cast<size_t>(predictions.images)) {
    refuse("there are " + std::to_string(frames.size()) + " frames for " +
           std::to_string(predictions.images) + " images");
  }
  detector.detect(predictions);
  detector.require_plausible(description, predictions);

  std::vector<PhotoDetections> all(predictions.images);
  for (int image = 0; image < predictions.images; ++image) {
    const Frame& frame = frames[frames.size() == 1 ? 0 : image];
    if (is_raw(format)) require_grids_to_cover(predictions, frame.input);
    const Found& rows = detector.found(image);
    const ImageSize unit = are_shares(predictions, image, rows) ? frame.input : ImageSize{1, 1};
    const int columns = detection_columns(format);
    PhotoDetections& found = all[image];
    found.box_columns = 4 + format.rotated;
    for (size_t start = 0; start < rows.values.size(); start += columns) {
      add_detection(format, &rows.values[start], frame, unit, found);
    }
    if (description.options.masks == 0) continue;

    const auto prototypes = prototypes_in(description, outputs, predictions.images, frame.input);
    if (found.size() == 0) continue;
    if (std::isnan(value_at(prototypes.view, image * prototypes.view.image_step))) {
      refuse("the mask prototypes hold NaN. A model in float16 may have overflowed");
    }
    const auto are_empty = add_masks(prototypes, image, frame, &rows.values[6], columns, found);
    remove_marked(found.boxes, 4, are_empty);
    remove_marked(found.scores, 1, are_empty);
    remove_marked(found.classes, 1, are_empty);
    remove_marked(found.masks, 1, are_empty);
  }
  return all;
}

}  // namespace lagfast::cpu
