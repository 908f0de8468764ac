#include "decoder/description.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "support/arguments.h"

namespace lagfast {
namespace {

// In the order of their enums.
constexpr std::string_view kStyles[] = {"yolov3", "yolov4", "yolov5", "yolov7",
                                        "yolov8", "yolo26", "yolox"};
constexpr std::string_view kLayouts[] = {"yolov5", "yolov7", "yolov8", "end-to-end"};
constexpr std::string_view kResizes[] = {"letterbox", "top-left", "stretch", "long-short", "none"};
constexpr std::string_view kParts[] = {"boxes", "classes", "angle", "keypoints"};

constexpr int64_t kMaxMasks = 1024;

template <size_t kCount>
size_t place_of(const char* argument, std::string_view name,
                const std::string_view (&names)[kCount]) {
  const size_t place = std::find(names, names + kCount, name) - names;
  if (place < kCount) return place;
  std::string listed;
  for (const std::string_view known : names) listed += "'" + std::string(known) + "', ";
  refuse(std::string(argument) + " must be one of " + listed + "not '" +
         std::string(name.substr(0, 40)) + "'");
}

Coding coding_of(std::optional<Style> style, std::optional<Layout> layout) {
  if (!style) return layout == Layout::end_to_end ? Coding::detections : Coding::centres;
  if (style == Style::yolov3 || style == Style::yolov4) return Coding::exponential;
  if (style == Style::yolov5 || style == Style::yolov7) return Coding::squared;
  return style == Style::yolox ? Coding::offsets : Coding::distances;
}

void describe_extras(const DecoderOptions& options, RowFormat& format) {
  format.extras = static_cast<int>(checked_whole("nm", options.nm, 0, kMaxChannels) +
                                   checked_whole("masks", options.masks, 0, kMaxMasks));
  if (!options.keypoints) return;
  const auto [count, width] = *options.keypoints;
  checked_whole("the number of keypoints", count, 1, kMaxChannels / 3);
  format.keypoint_width = static_cast<int>(checked_whole("a keypoint's length", width, 2, 3));
  format.extras = static_cast<int>(count * width);
  format.kind_of_extras = options.style == Style::yolov8   ? Extras::yolov8_offsets
                          : options.style == Style::yolo26 ? Extras::yolo26_offsets
                                                           : Extras::keypoints;
}

RowFormat format_of(const DecoderOptions& options, std::optional<Layout> layout, DropIn drop_in) {
  RowFormat format{};
  format.coding = coding_of(options.style, layout);
  describe_extras(options, format);
  const int usual_bins = options.style == Style::yolov8 ? 16 : 1;
  format.bins =
      static_cast<int>(checked_whole("bins", options.bins.value_or(usual_bins), 1, kMaxBins));
  format.has_objectness = format.coding != Coding::distances && layout != Layout::yolov8;
  format.logits = is_raw(format) && !options.activated.classes;
  format.box_logits = is_raw(format) && !options.activated.boxes;
  format.angle_logit = is_raw(format) && !options.activated.angle;
  format.visibility_logit = is_raw(format) && !options.activated.keypoints;
  format.rotated = options.rotated;
  format.squashed_angle = options.style == Style::yolov8;
  format.angle_last = drop_in == DropIn::ultralytics;
  format.overlap = drop_in == DropIn::ultralytics ? Overlap::prob_iou : Overlap::iou;
  format.is_drop_in = drop_in != DropIn::none;
  return format;
}

void require_options_that_apply(const Description& description) {
  const DecoderOptions& options = description.options;
  const RowFormat format = description.format;
  const auto forbid = [&](bool is_misplaced, const char* option, const char* home) {
    if (!is_misplaced) return;
    refuse(std::string(option) + " belongs to " + home + ", not to " + description.family());
  };
  const bool is_scaled = std::any_of(options.scale_xy.begin(), options.scale_xy.end(),
                                     [](double scale) { return scale != 1; });
  forbid(!options.anchors.empty() && !has_anchors(format), "anchors",
         "the styles from \"yolov3\" to \"yolov7\"");
  forbid(!options.strides.empty() && !is_raw(format), "strides", "a style");
  forbid(is_scaled && options.style != Style::yolov4, "scale_xy", "style=\"yolov4\"");
  forbid(options.bins && format.coding != Coding::distances, "bins",
         "style=\"yolov8\" and \"yolo26\"");
  forbid(options.input_size && (has_anchors(format) || !is_raw(format)), "input_size",
         "the anchor-free styles");
  forbid(options.rotated && format.has_objectness && format.coding != Coding::detections, "rotated",
         "\"yolov8\", \"yolo26\" and \"end-to-end\"");
  forbid(options.keypoints && is_raw(format) && format.coding != Coding::distances, "keypoints",
         "the layouts, and the styles \"yolov8\" and \"yolo26\"");
  if (options.rotated && options.nm > 0 && !format.angle_last) {
    refuse("with rotated=True, the one extra channel is the angle: leave out nm");
  }
  if ((options.masks > 0) + options.keypoints.has_value() + (options.rotated || options.nm) > 1) {
    refuse("give only one of masks, keypoints, rotated and nm");
  }
}

void settle_levels(DecoderOptions& options, RowFormat format) {
  const size_t levels = options.strides.size();
  if (levels == 0) refuse("strides must have one number for each layer, such as (8, 16, 32)");
  for (const double stride : options.strides) checked_real("strides", stride, 1e-6, 1e6);
  if (has_anchors(format) && options.anchors.size() != levels) {
    refuse("each layer needs anchors and a stride, but there are " +
           std::to_string(options.anchors.size()) + " layers of anchors and " +
           std::to_string(levels) + " strides");
  }
  std::vector<double>& scales = options.scale_xy;
  if (scales.size() != 1 && scales.size() != levels) {
    refuse("scale_xy has " + std::to_string(scales.size()) + " values for " +
           std::to_string(levels) + " strides");
  }
  for (const double scale : scales) checked_real("scale_xy", scale, 0.01, 100);
  scales.resize(levels, +scales[0]);
  if (format.coding == Coding::squared) scales.assign(levels, 2);
  if (options.input_size) {
    for (const int64_t side : *options.input_size) checked_whole("input_size", side, 1, 1 << 20);
  }
}

std::vector<Size> checked_anchors(const DecoderOptions& options) {
  std::vector<Size> anchors;
  for (size_t j = 0; j < options.anchors.size(); ++j) {
    const auto name = [&] { return "anchors[" + std::to_string(j) + "]"; };
    if (options.anchors[j].empty()) refuse(name() + " is empty");
    for (const auto& [w, h] : options.anchors[j]) {
      if (!(w >= kMinSide && h >= kMinSide && w <= kMaxSide && h <= kMaxSide)) {
        refuse(name() + " has " + real_text(w) + " x " + real_text(h) +
               "; an anchor's sides must be positive and finite (1e-06 to 1e+09)");
      }
      anchors.push_back({static_cast<float>(w), static_cast<float>(h)});
    }
  }
  return anchors;
}

// Anchors for specks are small too, but they still grow from level to level. Divided by their
// strides, the levels overlap, the coarsest are far shorter than a stride, and few are whole.
bool anchors_look_divided(const DecoderOptions& options) {
  struct Sizes {
    double least_area = INFINITY, most_area = 0, mean_length = 0;
  };
  std::map<double, Sizes> by_stride;
  bool are_whole = true;
  for (size_t j = 0; j < options.anchors.size(); ++j) {
    Sizes level;
    for (const auto& [w, h] : options.anchors[j]) {
      level = {std::min(level.least_area, w * h), std::max(level.most_area, w * h),
               level.mean_length + std::max(w, h) / static_cast<double>(options.anchors[j].size())};
      are_whole &= w == std::floor(w) && h == std::floor(h);
    }
    by_stride[options.strides[j]] = level;
  }
  const auto& [coarsest, top] = *by_stride.rbegin();
  if (are_whole || by_stride.size() == 1 || top.mean_length >= coarsest / 2) return false;
  const auto overlap = [](const auto& finer, const auto& coarser) {
    return finer.second.most_area > coarser.second.least_area;
  };
  return by_stride.begin()->second.least_area < 1 ||
         std::adjacent_find(by_stride.begin(), by_stride.end(), overlap) != by_stride.end();
}

std::vector<uint32_t> class_bits(const std::vector<int64_t>& classes) {
  std::vector<uint32_t> words(1);
  for (const int64_t label : classes) {
    if (checked_whole("classes", label, 0, INT32_MAX) >= kMaxChannels) continue;
    words.resize(std::max<size_t>(words.size(), label / 32 + 1));
    words[label / 32] |= 1u << label % 32;
  }
  return words;
}

}  // namespace

Style style_named(std::string_view name) {
  return static_cast<Style>(place_of("style", name, kStyles));
}

Layout layout_named(std::string_view name) {
  return static_cast<Layout>(place_of("layout", name, kLayouts));
}

Resize resize_named(std::string_view name) {
  return static_cast<Resize>(place_of("resize", name, kResizes));
}

void activate(std::string_view part, Activated& activated) {
  bool* const parts[] = {&activated.boxes, &activated.classes, &activated.angle,
                         &activated.keypoints};
  *parts[place_of("a part in activated", part, kParts)] = true;
}

std::string option_text(Style style) {
  return "style=\"" + std::string(kStyles[static_cast<size_t>(style)]) + "\"";
}

std::string option_text(Layout layout) {
  return "layout=\"" + std::string(kLayouts[static_cast<size_t>(layout)]) + "\"";
}

Description::Description(DecoderOptions given, DropIn stands_in_for)
    : drop_in(stands_in_for), options(std::move(given)) {
  if (options.style ? options.layout.has_value() : !options.layout && !options.num_classes) {
    refuse(
        "give either style, for raw heads; or layout or num_classes, for rows that are already "
        "decoded. Decoder.from_model reads them from an export");
  }
  if (options.num_classes) checked_whole("num_classes", *options.num_classes, 1, kMaxChannels);
  format = options.style ? format_of(options, std::nullopt, drop_in)
                         : format_in(options.layout.value_or(Layout::yolov8));
  require_options_that_apply(*this);
  if (is_raw(format)) settle_levels(options, format);
  anchors = checked_anchors(options);
  if (has_anchors(format) && anchors_look_divided(options)) {
    refuse(
        "anchors must be in pixels, but these look like multiples of their strides, as a "
        "checkpoint holds them: multiply each layer's anchors by its stride");
  }
  for (const auto [scale, zero_point] : options.quantization) {
    if (scale != 0) checked_real("the scale in quantization", scale, 1e-30, 1e30);
    checked_real("the zero point in quantization", zero_point, -1e6, 1e6);
  }
  checked_real("conf_thres", options.conf_thres, 0, 1);
  checked_real("iou_thres", options.iou_thres, 0, 1);
  checked_whole("max_det", options.max_det, 0, INT64_MAX);
  if (options.classes) wanted = class_bits(*options.classes);
}

std::string Description::family() const {
  if (options.style) return option_text(*options.style);
  return options.layout ? option_text(*options.layout) : "decoded rows";
}

RowFormat Description::format_in(Layout layout) const {
  return format_of(options, layout, drop_in);
}

}  // namespace lagfast
