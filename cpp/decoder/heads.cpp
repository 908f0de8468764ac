// Raw heads: one grid for each level.
#include <algorithm>
#include <cmath>
#include <utility>

#include "decoder/levels.h"
#include "decoder/plan.h"
#include "support/arguments.h"

namespace lagfast::decoder {
namespace {

// A network may round a grid's size up or down.
struct ImageSide {
  double least = -INFINITY, most = INFINITY;

  bool admits(int64_t cells, double stride) {
    least = std::max(least, static_cast<double>(cells - 1) * stride);
    most = std::min(most, static_cast<double>(cells + 1) * stride);
    return least < most;
  }
};

struct Heads {
  const Description& description;
  Tensors outputs;
  size_t levels, per_level;
  bool has_extras_apart;  // in one more array, for all levels

  int64_t anchors_of(size_t level) const {
    const auto& anchors = description.options.anchors;
    return anchors.empty() ? 1 : static_cast<int64_t>(anchors[level].size());
  }

  int64_t channels_of(size_t index, bool last) const {
    const Tensor& array = outputs[index];
    return array.rank < 3 ? -1 : array.shape[array.rank - (last ? 1 : 3)];
  }

  // Read in the wrong order of axes, the levels disagree in their channels.
  bool agree_in_channels(bool last) const {
    for (size_t i = 0; i < levels * per_level; ++i) {
      if (channels_of(i, last) != channels_of(i % per_level, last)) return false;
    }
    return true;
  }

  bool have_room_for(int64_t classes, bool last) const {
    const RowFormat format = description.format;
    const int64_t apart = has_extras_apart ? format.extras + format.rotated : 0;
    for (size_t j = 0; j < levels; ++j) {
      int64_t spare = -anchors_of(j) * (channels_for(format, classes) - apart);
      for (size_t k = 0; k < per_level; ++k) spare += channels_of(j * per_level + k, last);
      if (spare != 0 && (spare != 1 || per_level < 3)) return false;  // 1 is the sum of the classes
    }
    return true;
  }

  bool have_channels_last() const {
    const bool declared = description.options.channels_last;
    const std::optional<int64_t> classes = description.options.num_classes;
    const bool is_other =
        classes && !have_room_for(*classes, declared) && have_room_for(*classes, !declared);
    return declared != is_other;
  }

  [[noreturn]] void refuse_since(const std::string& problem, bool is_of_channels = false) const {
    const bool last = have_channels_last();
    const bool is_other_order = agree_in_channels(!last) && !agree_in_channels(last);
    const std::string message = "heads of shapes " + shapes_text(outputs) + " " + problem;
    if (is_other_order && !description.options.num_classes) {
      refuse(message + (last ? ". Leave out channels_last" : ". Pass channels_last=True"));
    }
    if (is_of_channels) throw WrongChannels(message);
    refuse(message);
  }
};

// Rockchip joins the angles of all levels as (B, 1, N), and their keypoints, which it has decoded,
// as (B, keypoints, 3, N).
void add_joined_extras(Output output, int64_t images, std::vector<Level>& levels,
                       RowFormat& format) {
  Tensor array = output.array();
  if (array.rank == 4 && format.keypoint_width == array.shape[2]) {
    format.kind_of_extras = Extras::keypoints;
    format.visibility_logit = false;
    array = {
        array.data, array.type, {array.shape[0], array.shape[1] * array.shape[2], array.shape[3]}};
  }
  int64_t cells = 0;
  for (const Level& level : levels) cells += level.cells;
  const int64_t extras = format.extras + format.rotated;
  if (array.rank != 3 || array.shape[0] != images || array.shape[1] != extras ||
      array.shape[2] != cells || has_anchors(format)) {
    throw WrongChannels(
        output.name() + ", of shape " + shape_text(output.array()) +
        ", belongs to no layer, and the options describe no such prototypes, keypoints or angles");
  }
  View view = rows_grid(array, true).view;
  quantise(output, view);
  for (Level& level : levels) level.extras = std::exchange(view, moved(view, level.cells));
}

}  // namespace

RowFormat fit_heads(const Description& description, Tensors outputs, size_t count,
                    std::vector<Level>& levels) {
  const DecoderOptions& options = description.options;
  const size_t strides = options.strides.size();
  const Heads heads{description, outputs, strides, count / strides, count % strides == 1};
  if (count % strides > 1 || heads.per_level == 0 || heads.per_level > Parts::kMost) {
    refuse("each layer needs a head and a stride, but there are " + std::to_string(count) +
           " arrays and " + std::to_string(strides) + " strides" +
           (options.masks ? ", besides the last array, which must hold the prototypes" : ""));
  }
  const bool channels_last = heads.have_channels_last();
  RowFormat agreed{};
  ImageSide height, width;
  bool covers_one_image = true;
  int64_t images = 0;
  int first_anchor = 0;
  for (size_t j = 0; j < strides; ++j) {
    Parts parts{{}, heads.per_level, heads.has_extras_apart};
    const Grid& first = parts.grids[0];
    for (size_t k = 0; k < heads.per_level; ++k) {
      const Output output{description, outputs, j * heads.per_level + k, heads.per_level};
      Grid& grid = parts.grids[k] = head_grid(output, heads.anchors_of(j), channels_last);
      quantise(output, grid.view);
      if (output.index == 0) images = grid.images;
      if (grid.images != images) heads.refuse_since("differ in batch size");
      if (grid.height != first.height || grid.width != first.width) {
        heads.refuse_since("differ in their grids within a layer: list them layer by layer");
      }
    }
    Level& level = levels.emplace_back(level_of(first));
    RowFormat format = description.format;
    if (const auto problem = find_channels(description, parts, level, format); !problem.empty()) {
      heads.refuse_since("do not fit " + description.family() + ": a layer " + problem, true);
    }
    if (j > 0 && (format.classes != agreed.classes || format.extras != agreed.extras)) {
      heads.refuse_since(has_anchors(format) ? "differ in channels per anchor"
                                             : "differ in channels");
    }
    agreed = format;
    level.anchors = static_cast<int>(heads.anchors_of(j));
    level.first_anchor = std::exchange(first_anchor, first_anchor + level.anchors);
    level.stride = static_cast<float>(options.strides[j]);
    level.scale_xy = static_cast<float>(options.scale_xy[j]);
    covers_one_image &= height.admits(first.height, options.strides[j]) &&
                        width.admits(first.width, options.strides[j]);
  }
  if (!covers_one_image) {
    heads.refuse_since(
        "do not cover one image at these strides: heads, anchors and strides must list the "
        "layers in the same order");
  }
  if (heads.has_extras_apart) {
    add_joined_extras({description, outputs, count - 1, 0}, images, levels, agreed);
  }
  return agreed;
}

}  // namespace lagfast::decoder
