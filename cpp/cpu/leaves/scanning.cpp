// Finds the rows that score. Values are compared with a floor as they are stored, so only the few
// that pass are ever converted. No standard templates here: see formulas/portable.h.
#include "cpu/leaves/decoding.h"
#include "cpu/leaves/lanes.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {
namespace {

// A rank is a number that orders as the stored value does, and that is quick to compare.
template <class Stored>
LAGFAST_FORMULA Stored rank_of(Stored stored) {
  return stored;
}

// It is its own inverse.
LAGFAST_FORMULA int16_t rank_of(uint16_t half) {
  const auto bits = static_cast<int16_t>(half);
  return static_cast<int16_t>(bits ^ (bits >> 15 & 0x7FFF));
}

// The least rank from `low` to `high` whose value is above the floor, or else `high`.
template <class ValueAt>
int first_above(int low, int high, float floor, const ValueAt& value_at) {
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (value_at(middle) > floor) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// Every value above the floor has this rank or a higher one.
float least_rank(const View&, float floor, const float*) { return floor; }

int16_t least_rank(const View&, float floor, const uint16_t*) {
  constexpr int kInfinity = 0x7C00;
  return static_cast<int16_t>(first_above(-kInfinity, kInfinity, floor, [](int rank) {
    return to_float(static_cast<uint16_t>(rank_of(static_cast<uint16_t>(rank))));
  }));
}

template <class Byte>
Byte least_rank(const View& view, float floor, const Byte*) {
  constexpr int kLowest = static_cast<Byte>(-1) < 0 ? -128 : 0;
  return static_cast<Byte>(first_above(kLowest, kLowest + 255, floor, [&](int rank) {
    return value_of(view, static_cast<Byte>(rank));
  }));
}

// Calls visit(i) for each i below `count` that passes. Tests of adjacent values run as a vector.
template <class Test, class Visit>
LAGFAST_FORMULA void for_each_passing(int count, const Test& passes, const Visit& visit) {
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    uint32_t lanes = lanes_where([&](int lane) { return passes(int64_t{i} + lane); });
    for (; lanes; lanes &= lanes - 1) visit(i + lowest_lane(lanes));
  }
  for (; i < count; ++i) {
    if (passes(i)) visit(i);
  }
}

template <class Stored, class Rank>
LAGFAST_FORMULA bool any_reaches(const Stored* values, int64_t count, Rank least) {
  // Compilers vectorise a maximum of integers, but not of floats.
  if constexpr (sizeof(Stored) == 4) {
    int32_t any = 0;
    for (int64_t i = 0; i < count; ++i) any |= values[i] >= least ? -1 : 0;
    return any != 0;
  } else {
    Rank peak = rank_of(values[0]);
    for (int64_t i = 0; i < count; ++i) peak = greater(peak, rank_of(values[i]));
    return peak >= least;
  }
}

// Each cell's highest rank among some planes. Reading several at once keeps more loads in flight.
template <class Stored, class Rank>
void find_peaks(const Stored* planes, int64_t step, int plane_count, int count, Rank lowest,
                Rank* __restrict peaks) {
  constexpr int kAtOnce = 8;
  for (int i = 0; i < count; ++i) peaks[i] = lowest;
  for (int first = 0; first < plane_count; first += kAtOnce) {
    const Stored* some[kAtOnce];
    for (int n = 0; n < kAtOnce; ++n) some[n] = planes + lesser(first + n, plane_count - 1) * step;
    for (int i = 0; i < count; ++i) {
      Rank peak = peaks[i];
      LAGFAST_UNROLL
      for (int n = 0; n < kAtOnce; ++n) peak = greater(peak, rank_of(some[n][i]));
      peaks[i] = peak;
    }
  }
}

// Lists the cells in which any of the view's first `channels` may be above the floor.
template <class Stored>
int open_cells(const View& view, const Stored* data, int channels, float floor, int count,
               int* __restrict open) {
  using Rank = decltype(rank_of(data[0]));
  const Rank least = least_rank(view, floor, data);
  const int64_t step = view.cell_step;
  int opened = 0;
  const auto note = [&](int i) { open[opened++] = i; };
  if (step == 1 && channels == 1) {
    for_each_passing(count, [&](int64_t i) { return rank_of(data[i]) >= least; }, note);
  } else if (step == 1) {
    alignas(64) Rank peaks[kScanTile];
    find_peaks(data, view.channel_step, channels, count, least_rank(view, -INFINITY, data), peaks);
    for_each_passing(count, [&](int64_t i) { return peaks[i] >= least; }, note);
  } else if (channels == 1) {
    for (int i = 0; i < count; ++i) {
      if (rank_of(data[i * step]) >= least) note(i);
    }
  } else {
    // In an array of classes alone, several cells are one long run, and most runs are empty.
    const int group = step == channels ? 16 : count;
    for (int begin = 0; begin < count; begin += group) {
      const int end = lesser(count, begin + group);
      if (step == channels && !any_reaches(data + begin * step, (end - begin) * step, least)) continue;
      for (int i = begin; i < end; ++i) {
        if (any_reaches(data + i * step, channels, least)) note(i);
      }
    }
  }
  return opened;
}

struct OpenRows {
  int cells[kScanTile], count;  // counted from the tile's first
  // By that cell, and set only for the open ones:
  float objectness[kScanTile];
  RowScan scans[kScanTile];
};

template <class Stored, class Emit>
void scan_classes(const Predictions& predictions, const View view, const Stored* classes, int count,
                  OpenRows& open, const Emit& emit) {
  const RowFormat format = predictions.format;
  const Selection selection = predictions.selection;
  const int64_t cell_step = view.cell_step, channel_step = view.channel_step;
  const auto floor_of = [&](int i) {
    return class_floor(format.logits, selection.confidence, open.objectness[i]);
  };
  const auto try_class = [&](int i, int label) {
    const float value = value_of(view, classes[i * cell_step + label * channel_step]);
    const float score = class_score(format, value, open.objectness[i]);
    if (scan_class(open.scans[i], selection, label, score)) emit(i, label, score);
  };
  if (cell_step == 1 && open.count > count / 8) {
    // Planes with many open rows are best read as they lie. No value is above the others' floor.
    alignas(64) float floors[kScanTile];
    for (int i = 0; i < count; ++i) floors[i] = INFINITY;
    for (int k = 0; k < open.count; ++k) floors[open.cells[k]] = floor_of(open.cells[k]);
    for (int label = 0; label < format.classes; ++label) {
      const Stored* plane = classes + label * channel_step;
      for_each_passing(
          count, [&](int64_t i) { return value_of(view, plane[i]) > floors[i]; },
          [&](int i) { try_class(i, label); });
    }
  } else {
    for (int k = 0; k < open.count; ++k) {
      const int i = open.cells[k];
      const Stored* row = classes + i * cell_step;
      const float floor = floor_of(i);
      if (channel_step == 1) {
        for_each_passing(
            format.classes, [&](int64_t label) { return value_of(view, row[label]) > floor; },
            [&](int label) { try_class(i, label); });
        continue;
      }
      const auto least = least_rank(view, floor, row);
      for (int label = 0; label < format.classes; ++label) {
        if (rank_of(row[label * channel_step]) >= least) try_class(i, label);
      }
    }
  }
  for (int k = 0; k < open.count; ++k) {
    const RowScan scan = open.scans[open.cells[k]];
    if (is_wanted(selection, scan.best_label)) emit(open.cells[k], scan.best_label, scan.best_score);
  }
}

}  // namespace

int64_t find_candidates(const Predictions& predictions, Row first, int count, Candidate* found) {
  const RowFormat format = predictions.format;
  const Selection& selection = predictions.selection;
  const View& gate = format.has_objectness ? first.level->objectness : first.level->classes;
  const float floor = class_floor(format.logits, selection.confidence, 1);
  OpenRows open;
  const int opened = with_data(gate, [&](auto* data) {
    const int channels = format.has_objectness ? 1 : format.classes;
    return open_cells(gate, data + offset_of(gate, first), channels, floor, count, open.cells);
  });

  int64_t total = 0;
  open.count = 0;
  for (int k = 0; k < opened; ++k) {
    const int i = open.cells[k];
    const Row row{first.level, first.image, first.anchor, first.cell + i};
    open.objectness[i] = objectness_of(format, row);
    if (!(open.objectness[i] > selection.confidence)) continue;
    if (has_class_scores(format)) {
      open.scans[i] = start_scan(selection);
      open.cells[open.count++] = i;
    } else {
      offer_by_objectness(format, selection, row, open.objectness[i],
                          [&](Candidate candidate) { found[total++] = candidate; });
    }
  }
  if (open.count == 0) return total;

  const int first_row = index_of(first);
  const auto emit = [&](int i, int label, float score) {
    found[total++] = {descending_key(score), first_row + i, label};
  };
  const View& view = first.level->classes;
  with_data(view, [&](auto* data) {
    scan_classes(predictions, view, data + offset_of(view, first), count, open, emit);
  });
  return total;
}

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
