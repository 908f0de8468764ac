#include "decoder/plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "decoder/arrays.h"
#include "support/arguments.h"

namespace lagfast {
namespace {

constexpr size_t kMostArraysInALevel = 4;

// A level's arrays, whose channels are read as if they were joined.
struct Parts {
  Grid grids[kMostArraysInALevel];
  size_t count;
};

std::string shapes_text(Tensors outputs) {
  std::string text;
  for (const Tensor& array : outputs) text += (text.empty() ? "" : ", ") + shape_text(array);
  return "[" + text + "]";
}

// Arrays that are read with the wrong order of axes disagree in their channels.
[[noreturn]] void refuse_heads(const Description& description, Tensors outputs, size_t per_level,
                               const std::string& problem) {
  const bool last = description.options.channels_last;
  const auto agree_in = [&](int axis) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const bool agrees = outputs[i].shape[axis] == outputs[i % per_level].shape[axis];
      if (outputs[i].rank != 4 || !agrees) return false;
    }
    return true;
  };
  const bool is_other_order = agree_in(last ? 1 : 3) && !agree_in(last ? 3 : 1);
  const char* advice = last ? ". Leave out channels_last" : ". Pass channels_last=True";
  refuse("heads of shapes " + shapes_text(outputs) + " " + problem +
         (is_other_order ? advice : ""));
}

View channel_view(const Grid& grid, int64_t channel) {
  return moved(grid.view, channel * grid.view.channel_step);
}

// Sets the level's views, and the format's classes and extras. Returns what is wrong, if anything.
std::string find_channels(const Parts& parts, Level& level, RowFormat& format) {
  const Grid *grid = parts.grids, *const last = grid + parts.count - 1;
  int64_t next = 0;
  const auto take = [&](int64_t count) {
    if (next == grid->channels && grid != last) ++grid, next = 0;
    next += count;
    return channel_view(*grid, next - count);
  };
  const int64_t box_channels = 4 * format.bins, head = box_channels + format.has_objectness;
  if (parts.count > 1 && grid->channels != box_channels && grid->channels != head) {
    const bool has_bins = format.coding == Coding::distances && grid->channels % 4 == 0;
    return "has a box array of " + std::to_string(grid->channels) + " channels, not " +
           std::to_string(box_channels) + ". A level's box array comes first" +
           (has_bins ? ". If it does, pass bins=" + std::to_string(grid->channels / 4) : "");
  }
  level.boxes = take(box_channels);
  level.objectness = format.has_objectness ? take(1) : level.boxes;
  level.classes = take(0);

  const int64_t left = grid->channels - next, declared = format.extras + format.rotated;
  const int64_t after = grid != last                          ? last->channels
                        : format.coding == Coding::detections ? left - 1
                                                              : declared;
  const int64_t classes = grid != last ? left : left - after;
  if (last - grid > 1) return "has more than a box, a class and an extra array";
  if (classes < 1 || after < 0) {
    return "is too narrow: with nm=" + std::to_string(format.extras) + ", a row needs " +
           std::to_string(head + 1 + declared) + " channels or more" +
           (format.bins > 1 ? ". If its boxes have no bins, pass style=\"yolo26\" or bins=1" : "");
  }
  if (declared > 0 && after != declared) {
    return "has " + std::to_string(after) + " extra channels, but " +
           (format.rotated ? "rotated=True needs 1" : "nm=" + std::to_string(declared));
  }
  take(classes);
  level.extras = take(after);
  format.classes = static_cast<int>(classes);
  format.extras = static_cast<int>(after - format.rotated);
  return {};
}

Level level_of(const Grid& grid) {
  Level level{};
  level.anchors = 1;
  level.cells = static_cast<int>(grid.height * grid.width);
  level.grid_width = static_cast<int>(std::max<int64_t>(grid.width, 1));
  return level;
}

// A network may round a grid's size up or down.
struct ImageSide {
  double least = -INFINITY, most = INFINITY;

  bool admits(int64_t cells, double stride) {
    least = std::max(least, static_cast<double>(cells - 1) * stride);
    most = std::min(most, static_cast<double>(cells + 1) * stride);
    return least < most;
  }
};

RowFormat fit_heads(const Description& description, Tensors outputs, std::vector<Level>& levels) {
  const DecoderOptions& options = description.options;
  const size_t count = options.strides.size(), per_level = outputs.size() / count;
  if (per_level * count != outputs.size() || per_level > kMostArraysInALevel) {
    refuse("each level needs a head and a stride, but there are " + std::to_string(outputs.size()) +
           " arrays and " + std::to_string(count) + " strides");
  }
  const auto fail = [&](const std::string& problem) {
    refuse_heads(description, outputs, per_level, problem);
  };
  RowFormat agreed{};
  ImageSide height, width;
  bool covers_one_image = true;
  int first_anchor = 0;
  for (size_t j = 0; j < count; ++j) {
    Parts parts{};
    parts.count = per_level;
    const Grid& first = parts.grids[0];
    for (size_t k = 0; k < per_level; ++k) {
      Grid& grid = parts.grids[k] = head_grid(description, outputs, j * per_level + k, per_level);
      quantise(description, outputs, j * per_level + k, per_level, grid.view);
      if (grid.images != outputs[0].shape[0]) fail("differ in batch size");
      if (grid.height != first.height || grid.width != first.width) {
        fail("differ in their grids within a level: list them level by level");
      }
    }
    Level& level = levels.emplace_back(level_of(first));
    RowFormat format = description.format;
    if (const std::string problem = find_channels(parts, level, format); !problem.empty()) {
      fail("do not fit " + description.family() + ": a level " + problem);
    }
    if (j > 0 && (format.classes != agreed.classes || format.extras != agreed.extras)) {
      fail(has_anchors(format) ? "differ in channels per anchor" : "differ in channels");
    }
    agreed = format;
    if (has_anchors(format)) level.anchors = static_cast<int>(options.anchors[j].size());
    level.first_anchor = std::exchange(first_anchor, first_anchor + level.anchors);
    level.stride = static_cast<float>(options.strides[j]);
    level.scale_xy = static_cast<float>(options.scale_xy[j]);
    covers_one_image &= height.admits(first.height, options.strides[j]) &&
                        width.admits(first.width, options.strides[j]);
  }
  if (!covers_one_image) {
    fail(
        "do not cover one image at these strides: heads, anchors and strides must list the "
        "levels in the same order");
  }
  return agreed;
}

// One array of rows: decoded ones, or the raw ones of all levels.
RowFormat fit_rows(const Description& description, const Grid& grid, const Tensor& array,
                   std::vector<Level>& levels) {
  RowFormat format = description.format;
  const std::string problem =
      find_channels({{grid}, 1}, levels.emplace_back(level_of(grid)), format);
  if (problem.empty()) return format;
  refuse(array_name(description, 0, 1) + ", of shape " + shape_text(array) + ", " + problem);
}

Grid only_array(const Description& description, Tensors outputs, bool planar) {
  if (outputs.size() != 1) refuse("give one array of rows, not " + std::to_string(outputs.size()));
  Grid grid = rows_grid(description, outputs[0], planar);
  quantise(description, outputs, 0, 1, grid.view);
  return grid;
}

RowFormat fit_joined_heads(const Description& description, Tensors outputs,
                           std::vector<Level>& levels) {
  const Grid all = only_array(description, outputs, false);
  const auto [width, height] = *description.options.input_size;
  const auto cells_in = [](int64_t side, double stride) {
    return std::ceil(static_cast<double>(side) / stride);
  };
  double cells = 0;
  for (const double stride : description.options.strides) {
    cells += cells_in(width, stride) * cells_in(height, stride);
  }
  if (cells != static_cast<double>(all.width)) {
    refuse("heads has shape " + shape_text(outputs[0]) + ", but at this input_size and these " +
           "strides it must be (B, " + real_text(cells) + ", channels)");
  }
  RowFormat format{};
  Grid grid = all;
  for (const double stride : description.options.strides) {
    grid.width = static_cast<int64_t>(cells_in(width, stride));
    grid.height = static_cast<int64_t>(cells_in(height, stride));
    format = fit_rows(description, grid, outputs[0], levels);
    levels.back().stride = static_cast<float>(stride);
    grid.view = moved(grid.view, grid.width * grid.height * grid.channels);
  }
  return format;
}

RowFormat fit_decoded(const Description& description, Tensors outputs, const Tensor* further_rows,
                      std::vector<Level>& levels) {
  const DecoderOptions& options = description.options;
  const bool planar = options.layout == Layout::yolov8 && !options.channels_last;
  const Grid grid = only_array(description, outputs, planar);
  if (further_rows) {
    const Grid further = rows_grid(description, *further_rows, false);
    if (further.images != grid.images || further.channels != grid.channels) {
      refuse("labels must have the prediction's images and channels");
    }
    fit_rows(description, grid, outputs[0], levels);
    return fit_rows(description, further, *further_rows, levels);
  }
  return fit_rows(description, grid, outputs[0], levels);
}

Selection selection_of(const Description& description, RowFormat format) {
  const DecoderOptions& options = description.options;
  auto words = static_cast<int64_t>(description.wanted.size());
  if (format.coding != Coding::detections) words = std::min(words, divide_up(format.classes, 32));
  return {static_cast<float>(options.conf_thres),
          options.multi_label && format.classes > 1,
          options.agnostic,
          static_cast<int>(std::min<int64_t>(options.max_det, INT32_MAX)),
          options.iou_thres,
          options.classes ? description.wanted.data() : nullptr,
          static_cast<int>(words)};
}

}  // namespace

const Predictions& Plan::fit(const Description& description, Tensors outputs,
                             const Tensor* further_rows) {
  const DecoderOptions& options = description.options;
  if (outputs.size() == 0) refuse("heads is empty");
  levels_.clear();
  RowFormat format = options.layout       ? fit_decoded(description, outputs, further_rows, levels_)
                     : options.input_size ? fit_joined_heads(description, outputs, levels_)
                                          : fit_heads(description, outputs, levels_);
  const bool is_yolov7 = options.style == Style::yolov7 || options.layout == Layout::yolov7;
  format.ignores_class = is_yolov7 && format.classes == 1;

  int64_t rows = 0;
  for (Level& level : levels_) {
    level.first_row = static_cast<int>(rows);
    rows += rows_of(level);
    if (rows > kMaxRows) refuse("the limit is " + whole_text(kMaxRows) + " rows in an image");
  }
  predictions_ = {levels_.data(),
                  description.anchors.data(),
                  static_cast<int>(levels_.size()),
                  static_cast<int>(outputs[0].shape[0]),
                  static_cast<int>(rows),
                  format,
                  selection_of(description, format)};
  if (most_candidates(predictions_) > INT32_MAX) {
    refuse("with multi_label, rows times classes must be at most " + whole_text(INT32_MAX));
  }
  return predictions_;
}

int64_t most_candidates(const Predictions& predictions) {
  const int each_row = predictions.selection.multi_label ? predictions.format.classes : 1;
  return int64_t{predictions.rows} * each_row;
}

int most_detections(const Predictions& predictions) {
  const int64_t limit = predictions.selection.max_detections;
  return static_cast<int>(std::min(limit, most_candidates(predictions)));
}

int padded_rows(const Description& description) {
  const int64_t rows = description.options.max_det;
  return static_cast<int>(checked_whole("max_det, for a padded result,", rows, 0, 1 << 24));
}

}  // namespace lagfast
