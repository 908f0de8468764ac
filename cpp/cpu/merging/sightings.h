// The detections of all tiles, in the scene's pixels. A Shape is a Rect or a Quad.
#pragma once

#include <algorithm>
#include <numeric>
#include <type_traits>

#include "cpu/merging/merge.h"
#include "cpu/merging/parts.h"
#include "support/radix_sort.h"

namespace lagfast::cpu {

// One window's view of an object.
template <class Shape>
struct Sighting {
  Shape shape;
  uint32_t row, window;
  bool is_cut;
};

// Those that are finite, best first.
template <class Shape>
class Sightings {
 public:
  explicit Sightings(const Tiles& tiles) : tiles_(tiles), box_columns_(columns_of(tiles.format)) {
    scene_ = std::accumulate(tiles.windows, tiles.windows + tiles.count, tiles.windows[0], hull);
    const std::vector<Entry> entries = ranked_entries();
    sightings_.reserve(entries.size());
    for (const Entry& entry : entries) {
      const double* row = row_at(entry.row);
      const Shape shape = shape_of(row, entry.window);
      if (is_finite(shape) && is_finite(row[box_columns_]) && is_finite(row[box_columns_ + 1])) {
        const bool is_cut = reaches(bounds_of(shape), seams_of(entry.window));
        sightings_.push_back({shape, entry.row, entry.window, is_cut});
      }
    }
  }

  uint32_t size() const { return static_cast<uint32_t>(sightings_.size()); }
  const Sighting<Shape>& operator[](uint32_t i) const { return sightings_[i]; }
  double score(uint32_t i) const { return row_at(sightings_[i].row)[box_columns_]; }
  double label(uint32_t i) const { return row_at(sightings_[i].row)[box_columns_ + 1]; }
  Rect window(uint32_t i) const { return tiles_.windows[sightings_[i].window]; }
  Rect seams(uint32_t i) const { return seams_of(sightings_[i].window); }

  // Its box, but for what it guesses past a seam.
  auto seen(uint32_t i) const { return part_in(seams(i), sightings_[i].shape); }

  void write_box(uint32_t i, double* box) const {
    to_scene(row_at(sightings_[i].row), sightings_[i].window, box);
  }

 private:
  struct Entry {
    uint64_t key;
    uint32_t row, window;
  };

  // A detector ends a cut box a little short of the seam, or past it.
  static bool reaches(Rect box, Rect seams) {
    constexpr double kPixels = 2, kShare = 0.05;
    const double across = greater(kPixels, kShare * (box.x2 - box.x1));
    const double down = greater(kPixels, kShare * (box.y2 - box.y1));
    return (lesser(box.x1 - seams.x1, seams.x2 - box.x2) < across) |
           (lesser(box.y1 - seams.y1, seams.y2 - box.y2) < down);
  }

  // A seam is a window's edge that is not the scene's. The other edges are moved to infinity.
  Rect seams_of(uint32_t window) const {
    const Rect own = tiles_.windows[window];
    return {own.x1 > scene_.x1 ? own.x1 : -INFINITY, own.y1 > scene_.y1 ? own.y1 : -INFINITY,
            own.x2 < scene_.x2 ? own.x2 : INFINITY, own.y2 < scene_.y2 ? own.y2 : INFINITY};
  }

  const double* row_at(size_t row) const { return tiles_.rows + row * (box_columns_ + 2); }

  std::vector<Entry> ranked_entries() const {
    std::vector<Entry> entries;
    entries.reserve(std::accumulate(tiles_.counts, tiles_.counts + tiles_.count, int64_t{0}));
    for (uint32_t window = 0, row = 0; window < tiles_.count; ++window) {
      for (int64_t left = tiles_.counts[window]; left > 0; --left, ++row) {
        entries.push_back({descending_key(row_at(row)[box_columns_]), row, window});
      }
    }
    radix_sort(entries, [](const Entry& entry) { return entry.key; });
    return entries;
  }

  void to_scene(const double* row, uint32_t window, double* box) const {
    const int columns = std::is_same_v<Shape, Rect> ? 4 : box_columns_;
    const int coordinates = columns == 5 ? 2 : columns;
    const double corner[] = {tiles_.windows[window].x1, tiles_.windows[window].y1};
    for (int i = 0; i < columns; ++i) box[i] = i < coordinates ? row[i] + corner[i % 2] : row[i];
  }

  Shape shape_of(const double* row, uint32_t window) const {
    double box[8] = {};
    to_scene(row, window, box);
    if constexpr (std::is_same_v<Shape, Rect>) {
      return {box[0], box[1], box[2], box[3]};
    } else {
      return quad_of(box, tiles_.format);
    }
  }

  const Tiles& tiles_;
  const int box_columns_;
  Rect scene_;
  std::vector<Sighting<Shape>> sightings_;
};

}  // namespace lagfast::cpu
