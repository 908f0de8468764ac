#include "decoder/diagnosis.h"

#include <algorithm>
#include <stdexcept>

#include "decoder/plan.h"
#include "support/arguments.h"

namespace lagfast {
namespace {

// Other options, and how they differ from the caller's.
struct Guess {
  DecoderOptions options;
  std::string change;

  template <class Edit>
  Guess with(const std::string& text, const Edit& edit) const {
    Guess other{options, change + (change.empty() ? "" : " and ") + text};
    edit(other.options);
    return other;
  }
};

std::vector<Guess> families_like(const Guess& given) {
  std::vector<Guess> all{given};
  if (!given.options.style) {
    for (const Layout layout : {Layout::yolov8, Layout::yolov5, Layout::end_to_end}) {
      if (layout == given.options.layout.value_or(Layout::yolov8)) continue;
      all.push_back(given.with(option_text(layout), [&](auto& own) { own.layout = layout; }));
    }
    return all;
  }
  for (const Style style : {Style::yolov8, Style::yolo26, Style::yolox}) {
    if (style == given.options.style) continue;
    all.push_back(given.with(option_text(style), [&](auto& own) { own.style = style; }));
  }
  return all;
}

// Each family, with each of the usual kinds of extras if the caller named none.
std::vector<Guess> guesses_for(const Description& description) {
  const Guess given{description.options, ""};
  std::vector<Guess> all;
  for (const Guess& family : families_like(given)) {
    all.push_back(family);
    if (description.format.extras > 0 || description.format.rotated) continue;
    all.push_back(family.with("rotated=True", [](auto& own) { own.rotated = true; }));
    all.push_back(family.with("masks=32", [](auto& own) { own.masks = 32; }));
    all.push_back(family.with("keypoints=(17, 3)", [](auto& own) { own.keypoints = {{17, 3}}; }));
  }
  if (description.format.logits) {  // an array may be the sum of the classes
    all.push_back(given.with("activated=\"classes\"", [](auto& own) { own.activated = true; }));
  }
  return all;
}

// For rows, also in which order of axes. Nothing if they do not fit.
std::optional<std::string> change_if_it_fits(const Guess& guess, Tensors outputs) {
  const auto fits = [&](const DecoderOptions& options) {
    try {
      Plan().fit_without_advice(Description(options), outputs);
      return true;
    } catch (const std::invalid_argument&) {
      return false;
    }
  };
  if (guess.change.empty()) return {};
  if (fits(guess.options)) return guess.change;
  const Guess last = guess.with("channels_last=True", [](auto& own) { own.channels_last = true; });
  return fits(last.options) ? std::optional(last.change) : std::nullopt;
}

std::string advice_on_sigmoid(RowFormat format) {
  const bool has_angle = format.rotated && format.squashed_angle;
  if (!has_angle && format.keypoint_width < 3) return "pass activated=True";
  return std::string("pass activated=\"classes\". If the ") +
         (has_angle ? "angle" : "keypoints' visibility") + " has had it too, pass activated=True";
}

std::string advice_on_scores(const Description& description, RowFormat format) {
  if (!description.options.num_classes) return advice_to_count(description);
  if (is_raw(format)) return "They are logits: leave the classes out of activated";
  return "It may hold logits, or integers that were dequantised wrongly";
}

}  // namespace

// On real logits, the first row or so settles it.
bool have_had_their_sigmoid(const Predictions& predictions) {
  if (!may_have_had_sigmoid(predictions)) return false;
  unsigned evidence = 0;
  for (int image = 0; image < predictions.images; ++image) {
    for (int index = 0; index < predictions.rows; ++index) {
      evidence |= evidence_of(predictions.format, row_at(predictions, image, index));
      if (evidence & kLikeLogit) return false;
    }
  }
  return evidence == kLikeProbability;
}

Fault fault_in(const Predictions& predictions, int image, const float* detections, int64_t count) {
  const RowFormat format = predictions.format;
  Signs signs = 0;
  for (int64_t i = 0; i < count; ++i) {
    signs |= signs_in_detection(format, detections + i * detection_columns(format));
  }
  // Logits may have any value, so there a detection leaves only the angle to be checked.
  const bool is_settled = format.logits && count > 0 && !format.rotated;
  for (int probe = 0; probe < kProbes && !is_settled; ++probe) {
    signs |= signs_in(predictions, image, probe);
  }
  return fault_of(predictions, signs);
}

void refuse_for(Fault fault, const Description& description, RowFormat format) {
  const std::string has = is_raw(format) ? "the heads have " : "prediction has ";
  const std::string misfit = ", which does not fit " + description.family() + ". ";
  switch (fault) {
    case Fault::had_sigmoid:
      refuse(
          std::string("every ") + (format.has_objectness ? "objectness" : "class score") +
          " is from 0 to 1, so these heads have had their sigmoid: " + advice_on_sigmoid(format));
    case Fault::improbable_score:
      refuse(has + "a score outside 0 to 1" + misfit + advice_on_scores(description, format));
    case Fault::improbable_angle:
      refuse(has + "an angle outside 0 to 1, so it has not had its sigmoid: " +
             (format.logits ? "leave out activated" : "pass activated=\"classes\""));
    case Fault::negative_sum:
      refuse(has + "an array of one channel that is negative, so it is no sum of the classes: " +
             "pass rotated=True if it is an angle, or nm=1");
    case Fault::negative_size:
      refuse(has + "a negative width or height" + misfit +
             "If these are YOLOX's raw rows, give a Decoder style=\"yolox\", " +
             "strides=(8, 16, 32), activated=True and input_size=(width, height)");
    case Fault::fractional_class:
      refuse(has + "a class that is no whole number" + misfit + advice_to_count(description));
    default:
      refuse(has + "only NaN in an image. A model in float16 may have overflowed, or its input " +
             "may not be scaled to 0 to 1");
  }
}

std::string advice_to_count(const Description& description) {
  if (description.drop_in == DropIn::ultralytics) return "Pass the model's number of classes as nc";
  return "Give a Decoder the model's num_classes, so that the shapes show what fits";
}

std::string advice_on_shapes(const Description& description, Tensors outputs) {
  std::string changes;
  std::vector<Guess> guesses = guesses_for(description);
  // Any spare channel fits an angle, so that reading is the least likely, and has its condition.
  const auto keeps_the_angle = [&](const Guess& guess) {
    return guess.options.rotated == description.options.rotated;
  };
  std::stable_partition(guesses.begin(), guesses.end(), keeps_the_angle);
  for (const Guess& guess : guesses) {
    if (const auto change = change_if_it_fits(guess, outputs)) {
      changes += (changes.empty() ? "" : ", or ") + *change;
      if (!keeps_the_angle(guess)) changes += " if the model is oriented";
    }
  }
  const std::string check = description.options.num_classes ? "Check num_classes. " : "";
  if (!changes.empty()) return check + "These shapes fit other options: pass " + changes;
  return "Check num_classes, and name all else that the model gives: masks, keypoints, rotated, nm "
         "or bins";
}

}  // namespace lagfast
