// Plain loops that the compiler vectorises. No standard templates here: see formulas/portable.h.
#include "cpu/leaves/decoding.h"

#include "cpu/leaves/lanes.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {
namespace {

template <class Stored>
void squash(const Stored* logits, int64_t count, float* __restrict out) {
  for (int64_t i = 0; i < count; ++i) out[i] = sigmoid(to_float(logits[i]));
}

// Turns kLanes planes into that many adjacent columns of `rows`. The compiler does the first loop
// with shuffles, and the second with one store to a row.
template <class Stored>
void squash_planes(const Stored* planes, int64_t plane_step, int count, int64_t width,
                   float* __restrict rows) {
  alignas(64) float squashed[kLanes][kRowTile], turned[kRowTile * kLanes];
  for (int c = 0; c < kLanes; ++c) {
    // A plane's run is too short for the processor to see the next one coming.
    for (int byte = 0; byte < count * static_cast<int>(sizeof(Stored)); byte += 64) {
      prefetch(planes + c * plane_step, 2 * plane_step * sizeof(Stored) + byte);
    }
    squash(planes + c * plane_step, count, squashed[c]);
  }
  for (int i = 0; i < count; ++i) {
    for (int c = 0; c < kLanes; ++c) turned[i * kLanes + c] = squashed[c][i];
  }
  for (int i = 0; i < count; ++i)
    memcpy(rows + i * width, turned + i * kLanes, sizeof(float) * kLanes);
}

template <class Stored>
void squash_plane(const Stored* plane, int count, int64_t width, float* __restrict rows) {
  alignas(64) float squashed[kRowTile];
  squash(plane, count, squashed);
  for (int i = 0; i < count; ++i) rows[i * width] = squashed[i];
}

template <class Stored>
void decode_from(const Slab& given, RowFormat format, int64_t image, int first, int count,
                 float* __restrict rows) {
  const Slab slab = given;
  const Stored* data = static_cast<const Stored*>(slab.data) + row_offset(slab, image, first);
  const int64_t width = channels(format), step = slab.channel_step;
  if (step == 1) {
    squash(data, count * width, rows);
  } else {
    int c = 0;
    for (; c + kLanes <= first_mask(format); c += kLanes)
      squash_planes(data + c * step, step, count, width, rows + c);
    for (; c < first_mask(format); ++c) squash_plane(data + c * step, count, width, rows + c);
  }
  int x = first % slab.grid_width, y = first / slab.grid_width;
  for (int i = 0; i < count; ++i, rows += width, data += slab.row_step) {
    rows[0] = decode_centre(slab, x, rows[0]);
    rows[1] = decode_centre(slab, y, rows[1]);
    rows[2] = decode_side(format, slab.anchor.w, to_float(data[2 * step]), rows[2]);
    rows[3] = decode_side(format, slab.anchor.h, to_float(data[3 * step]), rows[3]);
    for (int c = first_mask(format); c < width; ++c) rows[c] = to_float(data[c * step]);
    x += 1;
    if (x == slab.grid_width) {
      x = 0;
      y += 1;
    }
  }
}

void decode(const Slab& slab, RowFormat format, int64_t image, int first, int count, float* rows) {
  (slab.half ? decode_from<uint16_t> : decode_from<float>)(slab, format, image, first, count, rows);
}

// Calls visit(i) for each of `count` values, `step` apart, that is above floor_at(i).
template <class Stored, class FloorAt, class Visit>
LAGFAST_FORMULA void for_each_above(const Stored* values, int64_t step, int count,
                                    const FloorAt& floor_at, const Visit& visit) {
  int i = 0;
  for (; step == 1 && i + kLanes <= count; i += kLanes) {
    const Stored* group = values + i;
    const auto above = [&](int lane) { return to_float(group[lane]) > floor_at(i + lane); };
    for (uint32_t lanes = lanes_where(above); lanes; lanes &= lanes - 1) {
      visit(i + lowest_lane(lanes));
    }
  }
  for (; i < count; ++i) {
    if (to_float(values[i * step]) > floor_at(i)) visit(i);
  }
}

// Each row's highest value among some planes. Reading several at once keeps more loads in flight.
template <class Stored>
void find_peaks(const Stored* planes, int64_t step, int plane_count, int count,
                float* __restrict peaks) {
  constexpr int kAtOnce = 8;
  for (int i = 0; i < count; ++i) peaks[i] = -INFINITY;
  for (int first = 0; first < plane_count; first += kAtOnce) {
    const Stored* some[kAtOnce];
    for (int n = 0; n < kAtOnce; ++n) some[n] = planes + lesser(first + n, plane_count - 1) * step;
    for (int i = 0; i < count; ++i) {
      float peak = peaks[i];
      LAGFAST_UNROLL
      for (int n = 0; n < kAtOnce; ++n) peak = greater(peak, to_float(some[n][i]));
      peaks[i] = peak;
    }
  }
}

// Stored values are compared with floors, so that only the few that pass are ever decoded.
template <class Stored>
int64_t candidates_from(const Slab& slab, RowFormat format, Selection selection, int64_t image,
                        int first, int count, Candidate* found) {
  const Stored* data = static_cast<const Stored*>(slab.data) + row_offset(slab, image, first);
  const int64_t row_step = slab.row_step, channel_step = slab.channel_step;
  const bool raw = is_raw(slab);

  // Rows whose objectness passes. Every other row has a floor that no class can be above.
  alignas(64) float objectness[kRowTile], floors[kRowTile];
  int open[kRowTile], opened = 0;
  RowScan scans[kRowTile];
  const auto open_row = [&](int i) {
    objectness[i] = objectness_of(slab, format, image, first + i);
    if (!(objectness[i] > selection.confidence)) return;
    floors[i] = class_floor(raw, selection.confidence, objectness[i]);
    scans[i] = start_scan(selection);
    open[opened++] = i;
  };
  for (int i = 0; i < count; ++i) floors[i] = INFINITY;
  const Stored* classes = data + first_class(format) * channel_step;
  const auto lowest_floor = [floor = class_floor(raw, selection.confidence, 1)](int) {
    return floor;
  };
  if (format.has_objectness) {
    for_each_above(data + kObjectness * channel_step, row_step, count, lowest_floor, open_row);
  } else if (row_step == 1) {
    alignas(64) float peaks[kRowTile];
    find_peaks(classes, channel_step, format.classes, count, peaks);
    for_each_above(peaks, 1, count, lowest_floor, open_row);
  } else {
    for (int i = 0; i < count; ++i) open_row(i);
  }

  int64_t total = 0;
  const auto emit = [&](int i, int label, float score) {
    found[total++] = {descending_key(score), slab.first_row + first + i, label};
  };
  const auto try_class = [&](int i, int label) {
    const float value = to_float(classes[i * row_step + label * channel_step]);
    const float score = class_score(raw, value, objectness[i]);
    if (scan_class(scans[i], selection, label, score)) emit(i, label, score);
  };
  if (format.ignores_class) {
    for (int k = 0; k < opened; ++k) scans[open[k]] = scan_without_classes(objectness[open[k]]);
  } else if (row_step == 1 && opened > count / 8) {
    // Planes with many open rows are best read as they lie.
    for (int label = 0; label < format.classes; ++label) {
      for_each_above(
          classes + label * channel_step, 1, count, [&](int i) { return floors[i]; },
          [&](int i) { try_class(i, label); });
    }
  } else {
    for (int k = 0; k < opened; ++k) {
      const int i = open[k];
      const float floor = floors[i];
      for_each_above(
          classes + i * row_step, channel_step, format.classes, [=](int) { return floor; },
          [&](int label) { try_class(i, label); });
    }
  }
  for (int k = 0; k < opened; ++k) {
    const RowScan scan = scans[open[k]];
    if (is_wanted(selection, scan.best_label)) emit(open[k], scan.best_label, scan.best_score);
  }
  return total;
}

int64_t find_candidates(const Slab& slab, RowFormat format, Selection selection, int64_t image,
                        int first, int count, Candidate* found) {
  const auto find = slab.half ? candidates_from<uint16_t> : candidates_from<float>;
  return find(slab, format, selection, image, first, count, found);
}

}  // namespace

extern const DecodingLeaves kDecodingLeaves{decode, find_candidates};

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
