#include "decoder/diagnosis.h"

#include <algorithm>

#include "decoder/plan.h"
#include "support/arguments.h"

namespace lagfast {
namespace {

// For a (B, N, channels) array that was read as planes. YOLOv5's class probabilities are high
// wherever its objectness is, and stay well above 0 in the background. YOLOv8's do neither.
bool has_objectness(const View& view, const Tensor& array, int image) {
  const int64_t lines = array.shape[1], width = array.shape[2];
  int64_t lively = 0, objects = 0, objects_with_a_class = 0;
  for (int64_t line = 0; line < lines && width > 5; ++line) {
    const int64_t start = (image * lines + line) * width;
    float best_class = 0;
    for (int64_t column = 5; column < width; ++column) {
      const float value = value_at(view, start + column);
      // Masks and keypoints follow the classes.
      if (value < kLowestScore || value > kHighestScore) break;
      best_class = std::max(best_class, value);
    }
    const bool is_object = value_at(view, start + 4) > 0.25f;
    lively += best_class > 0.03f;
    objects += is_object;
    objects_with_a_class += is_object && best_class > 0.25f;
  }
  return 2 * lively > lines || 2 * objects_with_a_class > objects;
}

std::string advice_on_axes(const Description& description, const Tensor& array,
                           const Predictions& predictions, int image) {
  const DecoderOptions& options = description.options;
  if (options.layout != Layout::yolov8) {
    return "it is (B, 4 + classes, N), from YOLOv8 or later: pass layout=\"yolov8\"";
  }
  if (options.channels_last) return "it is (B, 4 + classes, N): leave out channels_last";
  if (has_objectness(predictions.levels[0].boxes, array, image)) {
    return "it is (B, N, 5 + classes), from YOLOv5 or its kin: pass layout=\"yolov5\"";
  }
  return "it is (B, N, 4 + classes), with its channels last: pass channels_last=True";
}

// The first class that has a value which no probability has, or else the number of classes.
int first_improbable_class(const Predictions& predictions, int image) {
  int first = predictions.format.classes;
  for (int index = 0; index < predictions.rows; ++index) {
    const Row row = row_at(predictions, image, index);
    for (int label = 0; label < first; ++label) {
      const float value = stored(row.level->classes, row, label);
      if (is_finite(value) && (value < kLowestScore || value > kHighestScore)) first = label;
    }
  }
  return first;
}

std::string advice_on_range(const Description& description, const Tensor& array,
                            const Predictions& predictions, int image) {
  const RowFormat format = predictions.format;
  if (is_raw(format)) return "they are logits: leave out activated=True";
  if (channels(format) > predictions.rows && predictions.rows >= 5) {
    return advice_on_axes(description, array, predictions, image);
  }
  const int first = first_improbable_class(predictions, image), rest = format.classes - first;
  if (first == 0 || rest == 0) {
    return "it holds logits or quantised values: apply the sigmoid, or pass int8 or uint8 with "
           "quantization=(scale, zero_point)";
  }
  if (rest == 1 && !format.has_objectness && !format.rotated && format.extras == 0) {
    return "its last channel is an angle: pass rotated=True";
  }
  const bool takes_nc = format.like_ultralytics;
  return "channels such as masks are taken for classes: pass " +
         (takes_nc ? "nc=" + std::to_string(first) : "nm=" + std::to_string(format.extras + rest));
}

}  // namespace

// On real logits, the first row or so settles it.
bool have_had_their_sigmoid(const Predictions& predictions) {
  if (!predictions.format.logits) return false;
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
  if (format.logits) return Fault::none;
  Votes votes = 0;
  for (int probe = 0; probe < kProbes; ++probe) votes += probe_image(predictions, image, probe);
  bool high_score = false;
  for (int64_t i = 0; i < count; ++i) {
    high_score |= detections[i * detection_columns(format) + score_column(format)] > kHighestScore;
  }
  return fault_of(predictions, votes, count > 0 ? detections : nullptr, high_score);
}

void refuse_for_sigmoid(const Predictions& predictions) {
  refuse(std::string("every ") +
         (predictions.format.has_objectness ? "objectness" : "class score") +
         " is from 0 to 1, so these heads have had their sigmoid: pass activated=True");
}

void refuse_for(Fault fault, const Description& description, const Tensor& first_output,
                const Predictions& predictions, int image) {
  const std::string subject = is_raw(predictions.format)
                                  ? "the heads have "
                                  : "prediction, of shape " + shape_text(first_output) + ", has ";
  const std::string misfit = subject + "values that do not fit " + description.family();
  if (fault == Fault::end_to_end) {
    refuse(misfit + ". Most likely its rows are final detections: pass layout=\"end-to-end\"" +
           (first_output.shape[2] == 7 ? " and rotated=True" : ""));
  }
  if (fault == Fault::transposed) {
    refuse(misfit + ". Most likely " +
           advice_on_axes(description, first_output, predictions, image));
  }
  if (fault == Fault::undecoded) {
    refuse(misfit +
           ". Most likely these are YOLOX's raw rows, whose sizes are logarithms: give them to "
           "Decoder or detect with style=\"yolox\", strides=(8, 16, 32), activated=True and "
           "input_size=(width, height)");
  }
  if (fault == Fault::not_end_to_end) {
    const bool is_yolov5 = has_objectness(predictions.levels[0].boxes, first_output, image);
    refuse(misfit + ". Most likely its rows still need suppression: pass " +
           (is_yolov5 ? "layout=\"yolov5\"" : "layout=\"yolov8\" and channels_last=True"));
  }
  refuse(subject + "scores outside 0 to 1. Most likely " +
         advice_on_range(description, first_output, predictions, image));
}

}  // namespace lagfast
