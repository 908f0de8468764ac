#include "decoder/arrays.h"

#include <algorithm>

#include "decoder/plan.h"
#include "support/arguments.h"

namespace lagfast {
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

[[noreturn]] void refuse_head(const Description& description, const Tensor& array,
                              const std::string& name, int64_t anchors) {
  const std::string n = std::to_string(anchors);
  const bool anchored = has_anchors(description.format), last = description.options.channels_last;
  const std::string channels = anchored ? n + " * channels" : "channels";
  std::string message = name + " has shape " + shape_text(array) + ", but ";
  if (anchored) message += "with " + n + " anchors ";
  message += "it must be " + (last ? "(B, H, W, " + channels + ")" : "(B, " + channels + ", H, W)");
  if (anchored) message += " or (B, " + n + ", H, W, channels)";
  if (array.rank == 4 && array.shape[last ? 1 : 3] % anchors == 0) {
    message +=
        last ? ". Leave out channels_last" : ". If its channels come last, pass channels_last=True";
  }
  if (array.rank == 3) {
    message += ". Rows that are already decoded go to non_max_suppression, or need a layout";
    if (!anchored) message += ". Raw rows of all levels need input_size=(width, height)";
  }
  refuse(message);
}

}  // namespace

Tensor::Tensor(const void* values, DataType value_type, const int64_t* lengths, size_t count)
    : data(values), type(value_type), rank(static_cast<int>(count)) {
  if (count > kMaxRank) refuse("an output has " + std::to_string(count) + " dimensions");
  for (size_t i = 0; i < count; ++i) shape[i] = checked_whole("a length", lengths[i], 0, INT64_MAX);
}

std::string array_name(const Description& description, size_t index, size_t per_level) {
  if (description.options.layout) return "prediction";
  const std::string level = "heads[" + std::to_string(index / per_level) + "]";
  return per_level == 1 ? level : level + "[" + std::to_string(index % per_level) + "]";
}

Grid head_grid(const Description& description, Tensors outputs, size_t index, size_t per_level) {
  const DecoderOptions& options = description.options;
  const Tensor& array = outputs[index];
  const int64_t* shape = array.shape;
  const bool anchored = has_anchors(description.format);
  const auto anchors =
      static_cast<int64_t>(anchored ? options.anchors[index / per_level].size() : 1);
  if (array.rank == 5 && anchored && shape[1] == anchors) {
    return as_rows(checked_grid(array, anchors, shape[2], shape[3], shape[4]));
  }
  if (array.rank == 4 && !options.channels_last && shape[1] % anchors == 0) {
    return as_planes(checked_grid(array, anchors, shape[2], shape[3], shape[1] / anchors));
  }
  if (array.rank == 4 && options.channels_last && shape[3] % anchors == 0) {
    Grid grid = checked_grid(array, anchors, shape[1], shape[2], shape[3] / anchors);
    grid.view.anchor_step = grid.channels;
    grid.view.cell_step = static_cast<int>(shape[3]);
    return grid;
  }
  refuse_head(description, array, array_name(description, index, per_level), anchors);
}

Grid rows_grid(const Description& description, const Tensor& array, bool planar) {
  if (array.rank != 3) {
    const std::string channels = description.format.coding == Coding::detections ? "6 + extras"
                                 : description.format.has_objectness ? "5 + classes + nm"
                                                                     : "4 + classes + nm";
    refuse(array_name(description, 0, 1) + " must have shape " +
           (planar ? "(B, " + channels + ", N)" : "(B, N, " + channels + ")") + ", not " +
           shape_text(array) +
           (array.rank > 3 && description.options.layout ? ". Raw heads need a style" : ""));
  }
  return planar ? as_planes(checked_grid(array, 1, 1, array.shape[2], array.shape[1]))
                : as_rows(checked_grid(array, 1, 1, array.shape[1], array.shape[2]));
}

void quantise(const Description& description, Tensors outputs, size_t index, size_t per_level,
              View& view) {
  const std::vector<Quantization>& all = description.options.quantization;
  if (all.size() > 1 && all.size() != outputs.size()) {
    refuse("quantization has " + std::to_string(all.size()) + " entries for " +
           std::to_string(outputs.size()) + " arrays");
  }
  const Quantization own = all.empty() ? Quantization{} : all[all.size() == 1 ? 0 : index];
  const auto name = [&] { return array_name(description, index, per_level); };
  if (view.type < DataType::int8) {
    if (own.scale == 0 || (own.scale == 1 && own.zero_point == 0)) return;
    refuse(name() +
           " holds floats, but quantization gives it a scale: pass the integers as they "
           "came, or leave out its quantization");
  }
  if (own.scale == 0) {
    refuse(name() + " holds " + (view.type == DataType::int8 ? "int8" : "uint8") +
           ", as a quantised model gives. To dequantise it, pass quantization=(scale, zero_point)");
  }
  view.scale = static_cast<float>(own.scale);
  view.zero_point = static_cast<float>(own.zero_point);
}

size_t bytes_of(const Tensor& tensor) {
  size_t bytes = bytes_of(tensor.type);
  for (int i = 0; i < tensor.rank; ++i) bytes *= tensor.shape[i];
  return bytes;
}

std::string shape_text(const Tensor& tensor) {
  std::vector<std::string> lengths;
  for (int i = 0; i < tensor.rank; ++i) lengths.push_back(std::to_string(tensor.shape[i]));
  return tuple_text(lengths);
}

}  // namespace lagfast
