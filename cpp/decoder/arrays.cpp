#include "decoder/arrays.h"

#include <algorithm>

#include "decoder/plan.h"
#include "support/arguments.h"

namespace lagfast::decoder {
namespace {

Grid checked_grid(const Tensor& array, int64_t anchors, int64_t height, int64_t width,
                  int64_t channels) {
  const int64_t images = array.shape[0];
  const double rows =
      static_cast<double>(anchors) * static_cast<double>(height) * static_cast<double>(width);
  if (images > kMaxImages || rows > kMaxRows || std::max(height, width) > kMaxRows ||
      channels > kMaxChannels || anchors * channels > INT32_MAX) {
    refuse("an output has shape " + shape_text(array) + ", but the limits are " +
           whole_text(kMaxImages) + " images, " + whole_text(kMaxRows) + " rows in each, and " +
           whole_text(kMaxChannels) + " channels");
  }
  const int64_t each_anchor = height * width * channels;
  const View view{array.data, anchors * each_anchor, each_anchor, 1, 1, 1, 0, array.type};
  return {view, images, height, width, channels};
}

Grid as_planes(Grid grid) {
  grid.view.channel_step = static_cast<int>(grid.height * grid.width);
  return grid;
}

Grid as_rows(Grid grid) {
  grid.view.cell_step = static_cast<int>(grid.channels);
  return grid;
}

Tensor as_one_image(const Tensor& array) {
  Tensor batch = array;
  std::copy_n(array.shape, array.rank, batch.shape + 1);
  batch.shape[0] = 1;
  ++batch.rank;
  return batch;
}

[[noreturn]] void refuse_head(Output output, int64_t anchors, bool last) {
  const Tensor& array = output.array();
  const std::string n = std::to_string(anchors);
  const bool anchored = has_anchors(output.description.format);
  const std::string channels = anchored ? n + " * channels" : "channels";
  std::string message = output.name() + " has shape " + shape_text(array) + ", but ";
  if (anchored) message += "with " + n + " anchors ";
  message += "it must be " + (last ? "(B, H, W, " + channels + ")" : "(B, " + channels + ", H, W)");
  if (anchored) message += " or (B, " + n + ", H, W, channels)";
  if (array.rank == 4 && array.shape[last ? 1 : 3] % anchors == 0) {
    message +=
        last ? ". Leave out channels_last" : ". If its channels come last, pass channels_last=True";
  }
  if (array.rank == 3) message += ". Rows that are already decoded need a layout";
  refuse(message);
}

}  // namespace

std::string Output::name() const {
  if (!description.options.style) return "prediction";
  if (per_level == 0) return "output " + std::to_string(index);
  const std::string level = "heads[" + std::to_string(index / per_level) + "]";
  return per_level == 1 ? level : level + "[" + std::to_string(index % per_level) + "]";
}

Grid head_grid(Output output, int64_t anchors, bool channels_last) {
  const Tensor array = output.array().rank == 3 ? as_one_image(output.array()) : output.array();
  const int64_t* shape = array.shape;
  if (array.rank == 5 && has_anchors(output.description.format) && shape[1] == anchors) {
    return as_rows(checked_grid(array, anchors, shape[2], shape[3], shape[4]));
  }
  if (array.rank == 4 && !channels_last && shape[1] % anchors == 0) {
    return as_planes(checked_grid(array, anchors, shape[2], shape[3], shape[1] / anchors));
  }
  if (array.rank == 4 && channels_last && shape[3] % anchors == 0) {
    Grid grid = checked_grid(array, anchors, shape[1], shape[2], shape[3] / anchors);
    grid.view.anchor_step = grid.channels;
    grid.view.cell_step = static_cast<int>(shape[3]);
    return grid;
  }
  refuse_head(output, anchors, channels_last);
}

Tensor as_three_axes(Output output) {
  const Tensor& array = output.array();
  const int64_t* shape = array.shape;
  const bool is_exact = output.description.format.is_drop_in;
  if (array.rank == 3) return array;
  if (array.rank == 2 && !is_exact) return as_one_image(array);
  if (array.rank == 4 && shape[1] == 1)
    return {array.data, array.type, {shape[0], shape[2], shape[3]}};
  if (array.rank == 4 && shape[3] == 1) return {array.data, array.type, shape, 3};
  refuse(output.name() + " must have shape (B, N, channels) or (B, channels, N), not " +
         shape_text(array) +
         (array.rank > 3 && !output.description.options.style ? ". Raw heads need a style" : ""));
}

Grid rows_grid(const Tensor& array, bool planar) {
  return planar ? as_planes(checked_grid(array, 1, 1, array.shape[2], array.shape[1]))
                : as_rows(checked_grid(array, 1, 1, array.shape[1], array.shape[2]));
}

void quantise(Output output, View& view) {
  const DecoderOptions& options = output.description.options;
  const std::vector<Quantization>& all = options.quantization;
  const bool lacks_prototypes = options.masks > 0 && output.all.size() == 1 && all.size() == 2;
  if (all.size() > 1 && all.size() != output.all.size() && !lacks_prototypes) {
    refuse("quantization has " + std::to_string(all.size()) + " entries for " +
           std::to_string(output.all.size()) + " arrays");
  }
  const Quantization own = all.empty() ? Quantization{} : all[all.size() == 1 ? 0 : output.index];
  if (view.type < DataType::int8) {
    if (own.scale == 0 || (own.scale == 1 && own.zero_point == 0)) return;
    refuse(output.name() +
           " holds floats, but quantization gives it a scale: pass the integers as they "
           "came, or quantization=None");
  }
  if (own.scale == 0) {
    const char* const names[] = {"int8", "uint8", "uint16"};
    refuse(output.name() + " holds " +
           names[static_cast<int>(view.type) - static_cast<int>(DataType::int8)] +
           ", as a quantised model gives. To dequantise it, pass quantization=(scale, zero_point)");
  }
  view.scale = static_cast<float>(own.scale);
  view.zero_point = static_cast<float>(own.zero_point);
}

}  // namespace lagfast::decoder
