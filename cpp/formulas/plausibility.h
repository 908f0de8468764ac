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
  falling,
  not_detections,
};

// A count of probes for each sign, in a byte of its own, so that votes can be added.
using Votes = uint64_t;

LAGFAST_FORMULA Votes vote(Sign sign, bool is_seen) {
  return Votes{is_seen} << 8 * static_cast<int>(sign);
}

LAGFAST_FORMULA int count_of(Votes votes, Sign sign) {
  return static_cast<int>(votes >> 8 * static_cast<int>(sign) & 0xFF);
}

// The first few, which are the best of sorted detections, and then evenly to the end.
LAGFAST_FORMULA int probed(int probe, int length) {
  return probe < 4 ? probe : static_cast<int>(int64_t{probe} * (length - 1) / (kProbes - 1));
}

// If rows and channels are swapped, the first two rows hold every centre, and the fifth has scores.
LAGFAST_FORMULA Votes probe_axes(const Level& level, int width, int image, int probe) {
  if (width < 128 || width <= level.cells || level.cells < 5) return 0;
  const auto at = [&](int cell) {
    return stored(level.boxes, {&level, image, 0, cell}, probed(probe, width));
  };
  return vote(Sign::transposed,
              at(0) > 0.02f && at(1) > 0.02f && at(4) < 0.1f * lesser(at(0), at(1)));
}

// End-to-end rows are sorted by score, and their sixth number is whole.
LAGFAST_FORMULA Votes probe_lines(const View& view, int lines, int width, int image, int probe) {
  if (lines < kProbes || width < 6) return 0;
  const auto at = [&](int nth, int column) {
    return value_at(view, image * view.image_step + int64_t{probed(nth, lines)} * width + column);
  };
  const float label = at(probe, 5);
  if (!(label >= 0 && label == floorf(label))) return 0;
  const float score = at(probe, 4), next = at(lesser(probe + 1, kProbes - 1), 4);
  const bool is_inverted = at(probe, 2) < at(probe, 0) || at(probe, 3) < at(probe, 1);
  const bool has_no_angle = width == 7 && at(probe, 6) == floorf(at(probe, 6));
  const bool is_wrong_box = probe < 4 && score > 0.01f && (width == 7 ? has_no_angle : is_inverted);
  return vote(Sign::whole_class, true) + vote(Sign::scored, score > 0) +
         vote(Sign::falling, next < score) +
         vote(Sign::not_detections, next > score || is_wrong_box);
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
  if (!is_final && format.extras == 0 && line_width <= 7 &&
      count_of(votes, Sign::whole_class) == kProbes && count_of(votes, Sign::scored) >= 3 &&
      count_of(votes, Sign::falling) > 0 && count_of(votes, Sign::not_detections) == 0) {
    return Fault::end_to_end;
  }
  if (count_of(votes, Sign::transposed) >= kProbes / 2) return Fault::transposed;
  if (high_score || count_of(votes, Sign::negative_score) > 0) return Fault::out_of_range;

  const bool is_many = level.cells >= 128;
  if (format.coding == Coding::centres && format.has_objectness && is_many) {
    bool outgrows_the_image = false;
    if (best) {
      const float w = best[2] - best[0], h = best[3] - best[1];
      votes += probe_box({best[0] + w / 2, best[1] + h / 2, w, h, 0});
      outgrows_the_image = greater(w, h) > 1.5f;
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
