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

template <class Integer>
Integer least_rank(const View& view, float floor, const Integer*) {
  constexpr int kValues = 1 << 8 * sizeof(Integer);
  constexpr int kLowest = static_cast<Integer>(-1) < 0 ? -kValues / 2 : 0;
  return static_cast<Integer>(first_above(kLowest, kLowest + kValues - 1, floor, [&](int rank) {
    return value_of(view, static_cast<Integer>(rank));
  }));
}

// Calls visit(i) for each i below `count` that passes. Tests of adjacent values run as a vector.
template <class Value, class Test, class Visit>
LAGFAST_FORMULA void for_each_passing(int count, const Test& passes, const Visit& visit) {
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    uint32_t lanes = lanes_of<Value>([&](int lane) { return passes(int64_t{i} + lane); });
    for (; lanes; lanes &= lanes - 1) visit(i + lowest_lane(lanes));
  }
  for (; i < count; ++i) {
    if (passes(i)) visit(i);
  }
}

template <class Stored, class Rank>
LAGFAST_FORMULA bool any_reaches(const Stored* values, int64_t count, Rank lowest, Rank least) {
  if (count < kLanes) {
    bool any = false;
    for (int i = 0; i < count; ++i) any |= rank_of(values[i]) >= least;
    return any;
  }
  // The last vector overlaps the one before it, which spares a loop over the rest.
  alignas(64) Rank peaks[kLanes];
  const Stored* const last = values + count - kLanes;
  LAGFAST_KEEP_LOOP
  for (int lane = 0; lane < kLanes; ++lane) peaks[lane] = greater(lowest, rank_of(last[lane]));
  for (; values < last; values += kLanes) {
    LAGFAST_NO_OVERLAP
    LAGFAST_KEEP_LOOP
    for (int lane = 0; lane < kLanes; ++lane)
      peaks[lane] = greater(peaks[lane], rank_of(values[lane]));
  }
  return lanes_of<Rank>([&](int lane) { return peaks[lane] >= least; }) != 0;
}

// A bit for each of up to kLanes values, `step` apart, that reaches the rank. Few do.
template <class Stored, class Rank>
LAGFAST_FORMULA uint32_t strided_lanes(const Stored* values, int64_t step, int count, Rank least) {
  if (count == kLanes) {
    Rank peaks[4] = {rank_of(values[0]), rank_of(values[step]), rank_of(values[2 * step]),
                     rank_of(values[3 * step])};
    LAGFAST_UNROLL
    for (int n = 4; n < kLanes; ++n)
      peaks[n % 4] = greater(peaks[n % 4], rank_of(values[n * step]));
    // Written so that a NaN, which hides the values after it, goes on to the exact loop.
    if ((peaks[0] < least) & (peaks[1] < least) & (peaks[2] < least) & (peaks[3] < least)) return 0;
  }
  uint32_t lanes = 0;
  for (int n = 0; n < count; ++n) lanes |= uint32_t{rank_of(values[n * step]) >= least} << n;
  return lanes;
}

template <int kPlanes, class Stored, class Rank>
LAGFAST_FORMULA void raise_peaks(const Stored* planes, int64_t step, int count, Rank* peaks) {
  LAGFAST_NO_OVERLAP
  for (int i = 0; i < count; ++i) {
    Rank peak = peaks[i];
    LAGFAST_UNROLL
    for (int n = 0; n < kPlanes; ++n) peak = greater(peak, rank_of(planes[n * step + i]));
    peaks[i] = peak;
  }
}

// Each cell's highest rank among some planes. Reading several at once keeps more loads in flight.
template <class Stored, class Rank>
void find_peaks(const Stored* planes, int64_t step, int plane_count, int count, Rank lowest,
                Rank* peaks) {
  constexpr int kAtOnce = 8;
  for (int i = 0; i < count; ++i) peaks[i] = lowest;
  int plane = 0;
  for (; plane + kAtOnce <= plane_count; plane += kAtOnce) {
    raise_peaks<kAtOnce>(planes + plane * step, step, count, peaks);
  }
  for (; plane < plane_count; ++plane) raise_peaks<1>(planes + plane * step, step, count, peaks);
}

// Lists the cells in which any of the view's first `channels` may be above the floor.
template <class Stored>
int open_cells(const View& view, const Stored* data, int channels, float floor, int count,
               int* __restrict open) {
  using Rank = decltype(rank_of(data[0]));
  const Rank least = least_rank(view, floor, data), lowest = least_rank(view, -INFINITY, data);
  const int64_t step = view.cell_step;
  int opened = 0;
  const auto note = [&](int i) { open[opened++] = i; };
  if (step == 1 && channels == 1) {
    for_each_passing<Rank>(count, [&](int64_t i) { return rank_of(data[i]) >= least; }, note);
  } else if (step == 1) {
    alignas(64) Rank peaks[kScanTile];
    find_peaks(data, view.channel_step, channels, count, lowest, peaks);
    for_each_passing<Rank>(count, [&](int64_t i) { return peaks[i] >= least; }, note);
  } else if (channels == 1) {
    for (int i = 0; i < count; ++i) {
      if (rank_of(data[i * step]) >= least) note(i);
    }
  } else {
    // In an array of classes alone, several cells are one long run, and most runs are empty.
    const int group = step == channels ? 16 : count;
    for (int begin = 0; begin < count; begin += group) {
      const int end = lesser(count, begin + group);
      if (step == channels &&
          !any_reaches(data + begin * step, (end - begin) * step, lowest, least))
        continue;
      for (int i = begin; i < end; ++i) {
        if (any_reaches(data + i * step, channels, lowest, least)) note(i);
      }
    }
  }
  return opened;
}

struct OpenRows {
  int count;
  int cells[kScanTile];  // counted from the tile's first
  float objectness[kScanTile];
};

// Calls visit(k, label) for each class of each open row that reaches that row's least rank.
template <class Stored, class Rank, class Visit>
LAGFAST_FORMULA void for_each_class(const View view, const Stored* classes, int class_count,
                                    int cells, const OpenRows& open, const Rank* least,
                                    const Visit& visit) {
  const int64_t step = view.channel_step;
  if (step == 1) {
    for (int k = 0; k < open.count; ++k) {
      const Stored* row = classes + int64_t{open.cells[k]} * view.cell_step;
      for_each_passing<Rank>(
          class_count, [row, own = least[k]](int64_t label) { return rank_of(row[label]) >= own; },
          [&](int label) { visit(k, label); });
    }
  } else if (open.count <= cells / 8) {
    // A few planes at a time, which stay in the cache for the neighbouring cells of one object.
    for (int first = 0; first < class_count; first += kLanes) {
      const int planes = lesser(kLanes, class_count - first);
      for (int k = 0; k < open.count; ++k) {
        uint32_t lanes =
            strided_lanes(classes + first * step + open.cells[k], step, planes, least[k]);
        for (; lanes; lanes &= lanes - 1) visit(k, first + lowest_lane(lanes));
      }
    }
  } else {
    // With many open rows, planes are best read as they lie. Next to nothing reaches the highest
    // rank.
    alignas(64) Rank least_by_cell[kScanTile];
    int places[kScanTile];
    const Rank highest = least_rank(view, INFINITY, classes);
    for (int i = 0; i < cells; ++i) least_by_cell[i] = highest, places[i] = -1;
    for (int k = 0; k < open.count; ++k) {
      least_by_cell[open.cells[k]] = least[k];
      places[open.cells[k]] = k;
    }
    for (int label = 0; label < class_count; ++label) {
      const Stored* plane = classes + label * step;
      for_each_passing<Rank>(
          cells, [&](int64_t i) { return rank_of(plane[i]) >= least_by_cell[i]; },
          [&](int i) {
            if (places[i] >= 0) visit(places[i], label);
          });
    }
  }
}

template <class Stored, class Emit>
void scan_classes(const Predictions& predictions, const View view, const Stored* classes, int cells,
                  const OpenRows& open, const Emit& emit) {
  const RowFormat format = predictions.format;
  const Selection selection = predictions.selection;
  RowScan scans[kScanTile];
  decltype(rank_of(classes[0])) least[kScanTile];
  for (int k = 0; k < open.count; ++k) {
    scans[k] = start_scan(selection);
    const bool is_as_before = k > 0 && open.objectness[k] == open.objectness[k - 1];
    const float floor = class_floor(format.logits, selection.confidence, open.objectness[k]);
    least[k] = is_as_before ? least[k - 1] : least_rank(view, floor, classes);
  }
  for_each_class(view, classes, format.classes, cells, open, least, [&](int k, int label) {
    const int64_t place =
        int64_t{open.cells[k]} * view.cell_step + int64_t{label} * view.channel_step;
    const float score = class_score(format, value_of(view, classes[place]), open.objectness[k]);
    if (scan_class(scans[k], selection, label, score)) emit(open.cells[k], label, score);
  });
  for (int k = 0; k < open.count; ++k) {
    const RowScan scan = scans[k];
    if (is_wanted(selection, scan.best_label))
      emit(open.cells[k], scan.best_label, scan.best_score);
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
    const float objectness = objectness_of(format, row);
    if (!(objectness > selection.confidence)) continue;
    if (has_class_scores(format)) {
      open.objectness[open.count] = objectness;
      open.cells[open.count++] = i;
    } else {
      offer_by_objectness(format, selection, row, objectness,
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
