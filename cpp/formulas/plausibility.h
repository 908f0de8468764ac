// Whether the values of an output can be what it was declared to be. Right input must pass, however
// odd, and must cost next to nothing. So a few probes of each image vote.
#pragma once

#include "formulas/candidates.h"

namespace lagfast {

// A dequantised probability can be a little outside 0 to 1.
constexpr float kHighestScore = 1.05f, kLowestScore = -0.05f;

// Logits of scores are mostly negative. Heads in which they all lie from 0 to 1, and not only at
// the ends, have had their sigmoid.
enum Evidence : unsigned { kLikeProbability = 1, kLikeLogit = 2 };

// Of a row of logits.
LAGFAST_FORMULA unsigned evidence_of(RowFormat format, Row row) {
  const View& view = format.has_objectness ? row.level->objectness : row.level->classes;
  const float highest = view.type >= DataType::int8 ? +kHighestScore : 1;
  unsigned evidence = 0;
  for (int channel = 0; channel < (format.has_objectness ? 1 : format.classes); ++channel) {
    const float value = stored(view, row, channel);
    if (value < 0 || value > highest) return kLikeLogit;
    if (value > 0 && value < 1) evidence = kLikeProbability;
  }
  return evidence;
}

constexpr int kProbes = 32;

enum class Sign {
  transposed,
  negative_score,
  in_pixels,
  negative_box,
  // If the array's lines are read as end-to-end detections:
  whole_class,
  scored,
  scored_as_zero,
  falling,
  not_detections,
};

// A count of probes for each sign, in six bits of its own, so that votes can be added.
using Votes = uint64_t;

LAGFAST_FORMULA Votes vote(Sign sign, bool is_seen) {
  return Votes{is_seen} << 6 * static_cast<int>(sign);
}

LAGFAST_FORMULA int count_of(Votes votes, Sign sign) {
  return static_cast<int>(votes >> 6 * static_cast<int>(sign) & 63);
}

// The first few, which are the best of sorted detections, and then evenly to the end.
LAGFAST_FORMULA int probed(int probe, int length) {
  return probe < 4 ? probe : static_cast<int>(int64_t{probe} * (length - 1) / (kProbes - 1));
}

// If rows and channels are swapped, four rows hold nothing but boxes, and the fifth has scores.
// Boxes in pixels then give scores above 1, so this need only tell shares of the image.
LAGFAST_FORMULA Votes probe_axes(const Level& level, int width, int image, int probe) {
  if (width < 128 || width <= level.cells || level.cells < 5) return 0;
  const auto at = [&](int cell) {
    return stored(level.boxes, {&level, image, 0, cell}, probed(probe, width));
  };
  const float nearer = lesser(at(0), at(1)), score = at(4);
  const bool is_box = nearer > 0.02f && greater(at(0), at(1)) < 1.5f && lesser(at(2), at(3)) > 0;
  const bool is_padding = score == 0 && level.boxes.type == DataType::float32;
  return vote(Sign::transposed, is_box && score < 0.1f * nearer && !is_padding);
}

// End-to-end rows are sorted by score, and their sixth number is whole.
LAGFAST_FORMULA Votes probe_lines(const View& view, int lines, int width, int image, int probe) {
  if (lines < kProbes || width < 6) return 0;
  const auto at = [&](int nth, int column) {
    return value_at(view, image * view.image_step + int64_t{probed(nth, lines)} * width + column);
  };
  const auto is_whole = [&](int column) { return at(probe, column) == floorf(at(probe, column)); };
  if (!is_whole(5)) return 0;
  const float score = at(probe, 4), next = at(lesser(probe + 1, kProbes - 1), 4);
  // Seven numbers are a rotated box, which has no corners. An angle or a mask is not whole.
  const bool is_inverted = at(probe, 2) < at(probe, 0) || at(probe, 3) < at(probe, 1);
  const bool is_unlike = (width != 7 && is_inverted) || (width > 6 && is_whole(6));
  return vote(Sign::whole_class, true) + vote(Sign::scored, score > 0) +
         vote(Sign::scored_as_zero, score > 0 && at(probe, 5) == 0) +
         vote(Sign::falling, next < score) +
         vote(Sign::not_detections, next > score || (probe < 4 && score > 0.01f && is_unlike));
}

// A few sorted rows of class 1, padded with zeros, may as well be YOLOv5's with one class.
LAGFAST_FORMULA bool are_detections(Votes votes, int width) {
  const bool is_telling = count_of(votes, Sign::scored) >= kProbes / 2 ||
                          (width == 6 && count_of(votes, Sign::scored_as_zero) > 0);
  return is_telling && count_of(votes, Sign::whole_class) == kProbes &&
         count_of(votes, Sign::falling) > 0 && count_of(votes, Sign::not_detections) == 0;
}

// YOLOX's offsets and logarithms are all small, and unlike shares of the image they go below 0.
LAGFAST_FORMULA Votes probe_box(Pose pose) {
  const bool is_far = greater(fabsf(pose.x), fabsf(pose.y)) > 4 || greater(pose.w, pose.h) > 8;
  const bool is_negative = lesser(pose.x, pose.y) < -0.3f || lesser(pose.w, pose.h) < -0.01f;
  return vote(Sign::in_pixels, is_far) + vote(Sign::negative_box, is_negative);
}

LAGFAST_FORMULA Votes probe_image(const Predictions& predictions, int image, int probe) {
  const RowFormat format = predictions.format;
  const Level& level = predictions.levels[0];
  if (format.logits || level.cells == 0) return 0;
  Votes votes = 0;
  if (!is_raw(format)) {
    const bool is_planar = level.boxes.channel_step > 1;
    const int width = channels(format);
    votes += probe_axes(level, width, image, probe);
    votes += is_planar ? probe_lines(level.boxes, width, level.cells, image, probe)
                       : probe_lines(level.boxes, level.cells, width, image, probe);
  }
  if (level.cells < kProbes) return votes;
  const Row row{&level, image, 0, probed(probe, level.cells)};
  if (format.coding == Coding::centres && format.has_objectness) {
    return votes + probe_box(pose_of(predictions, row));
  }
  if (format.coding == Coding::detections) return votes;
  const float last = stored(level.classes, row, format.classes - 1);
  return votes + vote(Sign::negative_score, last < kLowestScore && is_finite(last));
}

enum class Fault { none, end_to_end, transposed, out_of_range, undecoded, not_end_to_end };

// `best` is the image's first detection, or null. `high_score` is whether any has a score above 1.
LAGFAST_FORMULA Fault fault_of(const Predictions& predictions, Votes votes, const float* best,
                               bool high_score) {
  const RowFormat format = predictions.format;
  const Level& level = predictions.levels[0];
  if (format.logits) return Fault::none;
  const bool is_final = format.coding == Coding::detections;
  const int line_width = level.boxes.channel_step > 1 ? level.cells : channels(format);
  if (!is_final && are_detections(votes, line_width)) return Fault::end_to_end;
  if (count_of(votes, Sign::transposed) >= kProbes / 2) return Fault::transposed;
  if (high_score || count_of(votes, Sign::negative_score) > 0) return Fault::out_of_range;

  const bool is_many = level.cells >= 128;
  if (format.coding == Coding::centres && format.has_objectness && is_many) {
    bool outgrows_the_image = false;
    if (best) {
      const float w = best[2] - best[0], h = best[3] - best[1];
      votes += probe_box({best[0] + w / 2, best[1] + h / 2, w, h, 0});
      outgrows_the_image = greater(w, h) > 1.5f && lesser(w, h) > 1;
    }
    const bool are_shares = count_of(votes, Sign::negative_box) == 0 && !outgrows_the_image;
    if (count_of(votes, Sign::in_pixels) == 0 && !are_shares) return Fault::undecoded;
  }
  const bool has_exact_classes = is_final && level.classes.type < DataType::int8;
  if (has_exact_classes && !format.like_ultralytics && level.cells > 1000 &&
      count_of(votes, Sign::whole_class) < kProbes / 2) {
    return Fault::not_end_to_end;
  }
  return Fault::none;
}

}  // namespace lagfast
