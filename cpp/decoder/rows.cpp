// One array of rows: decoded ones, or the raw ones of all levels.
#include <algorithm>
#include <cmath>

#include "decoder/diagnosis.h"
#include "decoder/levels.h"
#include "decoder/plan.h"
#include "support/arguments.h"

namespace lagfast::decoder {
namespace {

struct Reading {
  Layout layout;
  bool planar;

  std::string text() const {
    if (layout != Layout::yolov8) return option_text(layout);
    return option_text(layout) + (planar ? "" : " and channels_last=True");
  }
};

std::string subject(Output output) {
  return output.name() + ", of shape " + shape_text(output.array()) + ", ";
}

// With num_classes. A layout that is declared stands, but the order of its axes may not.
Reading reading_of(Output output, const Tensor& array) {
  const Description& description = output.description;
  const DecoderOptions& options = description.options;
  const auto fits = [&](Reading reading) {
    const RowFormat format = description.format_in(reading.layout);
    const bool is_possible = !format.rotated || reading.layout != Layout::yolov5;
    return is_possible &&
           array.shape[reading.planar ? 1 : 2] == channels_for(format, *options.num_classes);
  };
  const Layout layout = options.layout.value_or(Layout::yolov8);
  const Reading declared{layout, layout == Layout::yolov8 && !options.channels_last};
  if (!options.num_classes || layout != Layout::yolov8 || (options.layout && fits(declared))) {
    return declared;
  }
  std::optional<Reading> found;
  for (const Reading reading :
       {Reading{Layout::yolov8, true}, Reading{Layout::yolov8, false},
        Reading{Layout::yolov5, false}, Reading{Layout::end_to_end, false}}) {
    if (!fits(reading)) continue;
    if (found) {
      refuse(subject(output) + "can be read in two ways: pass " + found->text() + ", or " +
             reading.text());
    }
    found = reading;
  }
  const bool is_bare = description.format.extras == 0 && !description.format.rotated;
  if (found && !options.layout && !found->planar && is_bare && array.shape[2] == 7) {
    refuse(subject(output) + "can be read in two ways: pass " + found->text() +
           ", or rotated=True if the model is oriented");
  }
  return found && (!options.layout || found->layout == layout) ? *found : declared;
}

// Without num_classes, a shape can still show that two readings fit.
void require_one_reading(Output output, const Grid& grid, RowFormat format) {
  if (output.description.options.num_classes) return;
  // Three levels have 16 + 4 + 1 cells for each of the coarsest, and four have 85.
  const bool counts_cells = grid.channels % 21 == 0 || grid.channels % 85 == 0;
  if (!format.is_drop_in && counts_cells && grid.channels > std::max<int64_t>(grid.width, 128) &&
      grid.width >= 5) {
    refuse(subject(output) + "has more channels than rows as " + output.description.family() +
           ", so its axes may be the other way round. " + advice_to_count(output.description));
  }
  const bool is_bare = format.extras == 0 && !format.rotated && !format.angle_last;
  if (format.coding == Coding::detections && grid.channels == 7 && is_bare) {
    refuse(subject(output) + "has a seventh column: pass rotated=True if it is an angle, or nm=1");
  }
}

RowFormat add_level(Output output, const Grid& grid, RowFormat format, std::vector<Level>& levels) {
  Level& level = levels.emplace_back(level_of(grid));
  const std::string problem = find_channels(output.description, {{grid}, 1, false}, level, format);
  if (!problem.empty()) {
    throw WrongChannels(subject(output) + "does not fit " + output.description.family() + ": it " +
                        problem);
  }
  return format;
}

}  // namespace

RowFormat fit_joined_heads(Output output, std::vector<Level>& levels) {
  const DecoderOptions& options = output.description.options;
  Grid grid = rows_grid(as_three_axes(output), false);
  quantise(output, grid.view);
  const auto [width, height] = *options.input_size;
  const auto cells_in = [](int64_t side, double stride) {
    return std::ceil(static_cast<double>(side) / stride);
  };
  double cells = 0;
  for (const double stride : options.strides) {
    cells += cells_in(width, stride) * cells_in(height, stride);
  }
  if (cells != static_cast<double>(grid.width)) {
    refuse("heads has shape " + shape_text(output.array()) + ", but at this input_size and these " +
           "strides it must be (B, " + real_text(cells) + ", channels)");
  }
  RowFormat format{};
  for (const double stride : options.strides) {
    grid.width = static_cast<int64_t>(cells_in(width, stride));
    grid.height = static_cast<int64_t>(cells_in(height, stride));
    format = add_level(output, grid, output.description.format, levels);
    levels.back().stride = static_cast<float>(stride);
    grid.view = moved(grid.view, grid.width * grid.height * grid.channels);
  }
  return format;
}

RowFormat fit_decoded(Output output, const Tensor* further_rows, std::vector<Level>& levels) {
  const Tensor array = as_three_axes(output);
  const Reading reading = reading_of(output, array);
  const RowFormat declared = output.description.format_in(reading.layout);
  Grid grid = rows_grid(array, reading.planar);
  quantise(output, grid.view);
  require_one_reading(output, grid, declared);
  const RowFormat format = add_level(output, grid, declared, levels);
  if (further_rows) {
    const Grid further = rows_grid(*further_rows, false);
    if (further.images != grid.images || further.channels != grid.channels) {
      refuse("labels must have the prediction's images and channels");
    }
    add_level(output, further, declared, levels);
  }
  return format;
}

}  // namespace lagfast::decoder
