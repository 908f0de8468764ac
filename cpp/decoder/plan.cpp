#include "decoder/plan.h"

#include <algorithm>
#include <stdexcept>

#include "decoder/diagnosis.h"
#include "decoder/levels.h"
#include "support/arguments.h"

namespace lagfast {
namespace {

using namespace decoder;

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

// Of two outputs, TFLite may give the prototypes first.
size_t place_of_rows(Tensors outputs) {
  return outputs.size() == 2 && outputs[0].rank == 4 && outputs[0].shape[1] > 1 &&
         outputs[1].rank == 3;
}

bool has_one_array_of_rows(const DecoderOptions& options) {
  return !options.style || options.input_size;
}

// An array may lack the axis of images.
int64_t images_in(Output first) {
  if (has_one_array_of_rows(first.description.options)) return as_three_axes(first).shape[0];
  return first.array().rank == 3 ? 1 : first.array().shape[0];
}

}  // namespace

const Predictions& Plan::fit(const Description& description, Tensors outputs,
                             const Tensor* further_rows) {
  try {
    return fit_without_advice(description, outputs, further_rows);
  } catch (const WrongChannels& error) {
    const bool is_counted = description.options.num_classes.has_value();
    refuse(std::string(error.what()) + ". " +
           (is_counted ? advice_on_shapes(description, outputs) : advice_to_count(description)));
  }
}

const Predictions& Plan::fit_without_advice(const Description& description, Tensors outputs,
                                            const Tensor* further_rows) {
  const DecoderOptions& options = description.options;
  if (outputs.size() == 0) refuse("heads is empty");
  const size_t without_prototypes = outputs.size() - (options.masks > 0);
  const bool is_one_array = has_one_array_of_rows(options);
  if (is_one_array && without_prototypes > 1) {
    refuse("give one array of rows, not " + std::to_string(without_prototypes));
  }
  const Output first{description, outputs, is_one_array ? place_of_rows(outputs) : 0, 1};
  levels_.clear();
  RowFormat format = !is_one_array   ? fit_heads(description, outputs, without_prototypes, levels_)
                     : options.style ? fit_joined_heads(first, levels_)
                                     : fit_decoded(first, further_rows, levels_);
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
                  static_cast<int>(images_in(first)),
                  static_cast<int>(rows),
                  format,
                  selection_of(description, format)};
  if (most_candidates(predictions_) > INT32_MAX) {
    refuse("with multi_label, rows times classes must be at most " + whole_text(INT32_MAX));
  }
  return predictions_;
}

Prototypes prototypes_in(const Description& description, Tensors outputs, int images,
                         ImageSize input) {
  const DecoderOptions& options = description.options;
  if (outputs.size() < 2) refuse("masks need the prototypes: pass all of the model's outputs");
  const bool are_first = has_one_array_of_rows(options) && place_of_rows(outputs) == 1;
  const Output output{description, outputs, are_first ? 0 : outputs.size() - 1, 0};
  const Tensor& array = output.array();
  if (array.rank == 3 || array.rank == 4) {
    for (const bool last : {options.channels_last, !options.channels_last}) {
      Grid grid = head_grid(output, 1, last);
      const bool covers_the_input = grid.width * input.height == grid.height * input.width;
      if (grid.channels != options.masks || grid.images != images || grid.width == 0 ||
          !covers_the_input) {
        continue;
      }
      if (array.type >= DataType::int8) {
        if (options.quantization.size() < 2) {
          refuse("the prototypes are integers: quantization must list a pair for each output");
        }
        quantise(output, grid.view);
      }
      return {grid.view, static_cast<int>(grid.channels), {grid.width, grid.height}};
    }
  }
  refuse("the prototypes, of shape " + shape_text(array) + ", do not fit " +
         std::to_string(images) + " images, masks=" + std::to_string(options.masks) +
         " and a frame whose input is " + std::to_string(input.width) + " x " +
         std::to_string(input.height));
}

Tensor::Tensor(const void* values, DataType value_type, const int64_t* lengths, size_t count)
    : data(values), type(value_type), rank(static_cast<int>(count)) {
  if (count > kMaxRank) refuse("an output has " + std::to_string(count) + " dimensions");
  for (size_t i = 0; i < count; ++i) shape[i] = checked_whole("a length", lengths[i], 0, INT64_MAX);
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

std::string shapes_text(Tensors outputs) {
  std::string text;
  for (const Tensor& array : outputs) text += (text.empty() ? "" : ", ") + shape_text(array);
  return "[" + text + "]";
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
