// The part of a box that lies in a region: a Rect of an upright box, and a Polygon of a Quad.
#pragma once

#include "cpu/merging/polygon.h"
#include "formulas/shapes.h"

namespace lagfast::cpu {

using Rect = Box<double>;
using lagfast::area_of;
using lagfast::shared_area;

inline Rect hull(Rect a, Rect b) { return joined(extent_of(a), extent_of(b)).box; }

inline bool contains(Rect outer, Rect inner) {
  return outer.x1 <= inner.x1 && outer.y1 <= inner.y1 && outer.x2 >= inner.x2 &&
         outer.y2 >= inner.y2;
}

inline Rect part_in(Rect region, Rect box) {
  return {greater(box.x1, region.x1), greater(box.y1, region.y1), lesser(box.x2, region.x2),
          lesser(box.y2, region.y2)};
}

inline Polygon part_in(Rect region, const Quad& quad) {
  return intersection(polygon_of(quad), region);
}

inline double shared_area(const Polygon& a, const Polygon& b) {
  return b.count < 3 ? 0 : area_of(intersection(a, b));
}

// How much of a box another must cover in a region, if both show one object. A slanted object
// leaves most of its upright box empty: all that is sure is that it follows one of the diagonals.
inline double area_to_cover(Rect region, Rect box, Rect other) {
  const Rect part = part_in(region, box);
  const double w = box.x2 - box.x1, h = box.y2 - box.y1;
  const auto along_diagonal = [&](double y, double rise) {
    const double top = (part.y1 - y) / rise, bottom = (part.y2 - y) / rise;
    const double from = greater((part.x1 - box.x1) / w, lesser(top, bottom));
    const double to = lesser((part.x2 - box.x1) / w, greater(top, bottom));
    if (!(from < to)) return area_of(part);
    const double first = y + from * rise, last = y + to * rise;
    const Rect sure{box.x1 + from * w, lesser(first, last), box.x1 + to * w, greater(first, last)};
    return area_of(hull(sure, part_in(part, other)));
  };
  return lesser(along_diagonal(box.y1, h), along_diagonal(box.y2, -h));
}

inline double area_to_cover(Rect region, const Quad& quad, const Quad&) {
  return area_of(part_in(region, quad));
}

}  // namespace lagfast::cpu
