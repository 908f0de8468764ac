// Plain loops that the compiler vectorises. No standard templates here: see formulas/portable.h.
#include "cpu/leaves/decoding.h"

#include "cpu/leaves/lanes.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {
namespace {

template <class Stored>
void squash(const View view, bool logits, const Stored* values, int count, float* __restrict out) {
  if (logits) {
    for (int i = 0; i < count; ++i) out[i] = sigmoid(value_of(view, values[i]));
  } else {
    for (int i = 0; i < count; ++i) out[i] = value_of(view, values[i]);
  }
}

// Turns kLanes planes into that many adjacent columns of `rows`. The compiler does the first loop
// with shuffles, and the second with one store to a row.
template <class Stored>
void squash_planes(const View& view, bool logits, const Stored* planes, int count, int64_t width,
                   float* __restrict rows) {
  const int64_t step = view.channel_step;
  alignas(64) float squashed[kLanes][kDecodeTile], turned[kDecodeTile * kLanes];
  for (int c = 0; c < kLanes; ++c) {
    // A plane's run is too short for the processor to see the next one coming.
    for (int byte = 0; byte < count * static_cast<int>(sizeof(Stored)); byte += 64) {
      prefetch(planes + c * step, 2 * step * sizeof(Stored) + byte);
    }
    squash(view, logits, planes + c * step, count, squashed[c]);
  }
  for (int i = 0; i < count; ++i) {
    for (int c = 0; c < kLanes; ++c) turned[i * kLanes + c] = squashed[c][i];
  }
  for (int i = 0; i < count; ++i) {
    memcpy(rows + i * width, turned + i * kLanes, sizeof(float) * kLanes);
  }
}

// Fills `channels` adjacent columns of `rows`.
void squash_columns(const View& view, bool logits, Row first, int count, int channels,
                    int64_t width, float* rows) {
  with_data(view, [&](auto* data) {
    data += offset_of(view, first);
    if (view.channel_step == 1) {
      for (int64_t i = 0; i < count; ++i) {
        squash(view, logits, data + i * view.cell_step, channels, rows + i * width);
      }
      return;
    }
    int64_t c = 0;
    for (; c + kLanes <= channels; c += kLanes) {
      squash_planes(view, logits, data + c * view.channel_step, count, width, rows + c);
    }
    for (; c < channels; ++c) {
      alignas(64) float squashed[kDecodeTile];
      squash(view, logits, data + c * view.channel_step, count, squashed);
      for (int i = 0; i < count; ++i) rows[i * width + c] = squashed[i];
    }
  });
}

void put_pose(Pose pose, float* row) {
  row[0] = pose.x;
  row[1] = pose.y;
  row[2] = pose.w;
  row[3] = pose.h;
}

void decode(const Predictions& predictions, Row first, int count, float* rows) {
  const RowFormat format = predictions.format;
  const Level level = *first.level;
  const int64_t width = channels(format);
  const auto fill = [&](const View& view, bool logits, int column, int columns) {
    if (columns > 0) squash_columns(view, logits, first, count, columns, width, rows + column);
  };
  fill(level.boxes, format.box_logits, 0, has_anchors(format) ? 4 : 0);
  fill(level.objectness, format.logits, 4, format.has_objectness);
  fill(level.classes, format.logits, first_class(format), format.classes);
  fill(level.extras, false, first_extra(format), format.extras);

  Row row{&level, first.image, first.anchor, first.cell};
  int x = row.cell % level.grid_width, y = row.cell / level.grid_width;
  for (int i = 0; i < count; ++i, ++row.cell, rows += width) {
    if (has_anchors(format)) {
      const Size anchor = predictions.anchors[level.first_anchor + row.anchor];
      put_pose(anchored_pose(format, row, x, y, anchor, rows), rows);
    } else {
      const Pose pose = pose_of(predictions, row);
      put_pose(pose, rows);
      if (format.rotated) rows[width - 1] = pose.angle;
    }
    if (++x == level.grid_width) x = 0, ++y;
  }
}

}  // namespace

extern const DecodingLeaves kDecodingLeaves{decode, find_candidates};

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
