// Convex polygons, which are what windows leave of rotated boxes.
#pragma once

#include <vector>

#include "formulas/quads.h"

namespace lagfast::cpu {

struct Point {
  double x, y;
};

// Its points run clockwise on the screen.
struct Polygon {
  static constexpr int kMostPoints = 16;  // two quads and a window need 12, but for rounding
  Point points[kMostPoints];
  int count = 0;

  void add(Point point) {
    if (count < kMostPoints) points[count++] = point;
  }
};

// A concave quad loses its inner point.
Polygon polygon_of(const Quad& quad);

double area_of(const Polygon& polygon);
Polygon intersection(Polygon polygon, const Polygon& other);
Polygon intersection(Polygon polygon, Box<double> window /* its sides may be infinite */);

// The smallest rectangle around points that enclose an area. Its corners run as those of `like`.
Quad rectangle_around(std::vector<Point> points, const Quad& like);

// The same, but parallel to the first side of `guide`.
Quad rectangle_along(const Quad& guide, const std::vector<Point>& points, const Quad& like);

// The reverse of quad_of, for a rectangle whose angle is within 45 degrees of the row's.
void write_rectangle(const Quad& rectangle, BoxFormat format, double* row);

}  // namespace lagfast::cpu
