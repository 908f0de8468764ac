#include "decoder/levels.h"

#include <algorithm>

namespace lagfast::decoder {
namespace {

// Hands out the channels of a level's arrays, in order.
class Channels {
 public:
  explicit Channels(const Parts& parts) : grid_(parts.grids), last_(grid_ + parts.count - 1) {}

  View take(int64_t count) {
    const View view = moved(grid_->view, next_ * grid_->view.channel_step);
    next_ += count;
    if (next_ == grid_->channels && grid_ != last_) ++grid_, next_ = 0;
    return view;
  }

  int64_t left_in_array() const { return grid_->channels - next_; }
  int64_t later_arrays() const { return last_ - grid_; }
  int64_t in_next_array() const { return grid_[1].channels; }
  int64_t in_last_array() const { return last_->channels; }

 private:
  const Grid *grid_, *last_;
  int64_t next_ = 0;
};

std::string count_text(int64_t count, const char* what) {
  return std::to_string(count) + " " + what + (count == 1 ? "" : "s");
}

}  // namespace

Level level_of(const Grid& grid) {
  Level level{};
  level.anchors = 1;
  level.cells = static_cast<int>(grid.height * grid.width);
  level.grid_width = static_cast<int>(std::max<int64_t>(grid.width, 1));
  return level;
}

int64_t channels_for(RowFormat format, int64_t classes) {
  const int64_t scores = format.coding == Coding::detections ? 1 : classes;
  return 4 * format.bins + format.has_objectness + scores + format.extras + format.rotated;
}

std::string find_channels(const Description& description, const Parts& parts, Level& level,
                          RowFormat& format) {
  const std::optional<int64_t> known = description.options.num_classes;
  const int64_t box_channels = 4 * format.bins, first = parts.grids[0].channels;
  if (parts.count > 1 && first != box_channels && first != box_channels + format.has_objectness) {
    return "has a first array of " + count_text(first, "channel") + ", but its boxes must come " +
           "first, and they have " + std::to_string(box_channels);
  }
  Channels channels(parts);
  level.boxes = channels.take(box_channels);
  level.objectness = format.has_objectness ? channels.take(1) : level.boxes;

  const int64_t declared = parts.has_extras_elsewhere ? 0 : format.extras + format.rotated;
  int64_t classes = channels.left_in_array(), after = 0, arrays = channels.later_arrays();
  if (arrays == 0) {
    after = format.coding == Coding::detections ? classes - 1 : declared;
    classes -= after;
  } else {
    // Only probabilities have a sum.
    format.has_class_sum = !format.logits && !format.has_objectness &&
                           channels.in_next_array() == 1 && (arrays > 1 || declared != 1);
    arrays -= format.has_class_sum;
    if (arrays > 1) return "has more than a box, a class and an extra array";
    after = arrays == 1 ? channels.in_last_array() : 0;
  }
  if (known && format.coding != Coding::detections && classes != *known) {
    return "has " + std::to_string(classes) +
           " channels left for num_classes=" + std::to_string(*known);
  }
  if (classes < 1 || after < 0) {
    return "is too narrow: with nm=" + std::to_string(format.extras) + ", a row needs " +
           std::to_string(channels_for(format, 1)) + " channels or more";
  }
  if ((known || declared > 0 || parts.has_extras_elsewhere) && after != declared) {
    return "has " + count_text(after, "extra channel") + ", but the options describe " +
           std::to_string(declared);
  }
  level.classes = channels.take(classes);
  if (format.has_class_sum) level.objectness = channels.take(1);
  level.extras = channels.take(after);
  format.classes = static_cast<int>(classes);
  if (!parts.has_extras_elsewhere) format.extras = static_cast<int>(after - format.rotated);
  return {};
}

}  // namespace lagfast::decoder
