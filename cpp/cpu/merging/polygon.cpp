#include "cpu/merging/polygon.h"

#include <algorithm>
#include <tuple>

namespace lagfast::cpu {
namespace {

Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
Point operator*(Point a, double factor) { return {a.x * factor, a.y * factor}; }
double dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
double length(Point a) { return sqrt(dot(a, a)); }
Point quarter_turned(Point a) { return {-a.y, a.x}; }
Point corner(const Quad& quad, int i) { return {quad.x[i % 4], quad.y[i % 4]}; }

// Keeps the part where depth(point) is not negative.
template <class Depth>
void cut(Polygon& polygon, const Depth& depth) {
  double depths[Polygon::kMostPoints];
  bool is_inside = true;
  for (int i = 0; i < polygon.count; ++i) {
    depths[i] = depth(polygon.points[i]);
    is_inside &= depths[i] >= 0;
  }
  if (is_inside) return;
  Polygon kept;
  for (int i = polygon.count - 1, next = 0; next < polygon.count; i = next++) {
    const Point from = polygon.points[i], to = polygon.points[next];
    if (depths[i] >= 0) kept.add(from);
    if (depths[i] * depths[next] < 0) {
      kept.add(from + (to - from) * (depths[i] / (depths[i] - depths[next])));
    }
  }
  polygon = kept;
}

// Andrew's monotone chain.
std::vector<Point> convex_hull(std::vector<Point> points) {
  std::sort(points.begin(), points.end(),
            [](Point a, Point b) { return std::tie(a.x, a.y) < std::tie(b.x, b.y); });
  std::vector<Point> hull;
  for (int half = 0; half < 2; ++half) {
    const size_t start = hull.size();
    for (const Point point : points) {
      while (hull.size() > start + 1 &&
             cross(hull.back() - hull.end()[-2], point - hull.back()) <= 0) {
        hull.pop_back();
      }
      hull.push_back(point);
    }
    hull.pop_back();
    std::reverse(points.begin(), points.end());
  }
  return hull;
}

// The box around the points, counted from the first, with `along` as the x axis.
Box<double> extent_along(const std::vector<Point>& points, Point along) {
  Box<double> box{};
  for (const Point point : points) {
    const double x = dot(along, point - points[0]), y = cross(along, point - points[0]);
    box = {lesser(box.x1, x), lesser(box.y1, y), greater(box.x2, x), greater(box.y2, y)};
  }
  return box;
}

// The smallest rectangle has a side on the hull. Of a very long hull, a sample of sides will do.
Point tightest_axis(const std::vector<Point>& hull) {
  constexpr size_t kMostTried = 256;
  Point best{1, 0};
  double least = INFINITY;
  for (size_t i = 0; i < hull.size(); i += hull.size() / kMostTried + 1) {
    const Point side = hull[(i + 1) % hull.size()] - hull[i], along = side * (1 / length(side));
    const double area = area_of(extent_along(hull, along));
    if (length(side) > 0 && area < least) least = area, best = along;
  }
  return best;
}

Quad rectangle_with_axis(Point along, const std::vector<Point>& points, const Quad& like) {
  const Point wanted = corner(like, 1) - corner(like, 0);
  if (fabs(cross(along, wanted)) > fabs(dot(along, wanted))) along = quarter_turned(along);
  if (dot(along, wanted) < 0) along = along * -1;

  Box<double> box = extent_along(points, along);
  if (winding_area(like) < 0) std::swap(box.y1, box.y2);
  const auto at = [&](double x, double y) {
    return points[0] + along * x + quarter_turned(along) * y;
  };
  const Point a = at(box.x1, box.y1), b = at(box.x2, box.y1), c = at(box.x2, box.y2),
              d = at(box.x1, box.y2);
  return {{a.x, b.x, c.x, d.x}, {a.y, b.y, c.y, d.y}};
}

// Newton's method, in place of atan2, whose last bits differ between systems.
double degrees_of(Point direction, double degrees) {
  for (int step = 0; step < 4; ++step) {
    const Direction guess = direction_of(degrees);
    degrees += cross(direction, {guess.cos, -guess.sin}) * kDegreesInARadian;
  }
  return degrees;
}

}  // namespace

Polygon polygon_of(const Quad& quad) {
  const int step = winding_area(quad) > 0 ? 1 : 3;
  Polygon polygon;
  for (int i = 0; i < 4 * step; i += step) {
    const Point point = corner(quad, i + step);
    if (cross(point - corner(quad, i), corner(quad, i + 2 * step) - point) >= 0) polygon.add(point);
  }
  return polygon;
}

double area_of(const Polygon& polygon) {
  const Point* points = polygon.points;
  double twice = 0;
  for (int i = 2; i < polygon.count; ++i) {
    twice += cross(points[i - 1] - points[0], points[i] - points[0]);
  }
  return twice / 2;
}

Polygon intersection(Polygon polygon, const Polygon& other) {
  for (int i = other.count - 1, next = 0; next < other.count; i = next++) {
    const Point start = other.points[i], side = other.points[next] - start;
    cut(polygon, [&](Point point) { return cross(side, point - start); });
  }
  return polygon;
}

Polygon intersection(Polygon polygon, Box<double> window) {
  cut(polygon, [&](Point point) { return point.x - window.x1; });
  cut(polygon, [&](Point point) { return point.y - window.y1; });
  cut(polygon, [&](Point point) { return window.x2 - point.x; });
  cut(polygon, [&](Point point) { return window.y2 - point.y; });
  return polygon;
}

Quad rectangle_around(std::vector<Point> points, const Quad& like) {
  const std::vector<Point> hull = convex_hull(std::move(points));
  return hull.empty() ? like : rectangle_with_axis(tightest_axis(hull), hull, like);
}

Quad rectangle_along(const Quad& guide, const std::vector<Point>& points, const Quad& like) {
  const Point side = corner(guide, 1) - corner(guide, 0);
  return rectangle_with_axis(length(side) > 0 ? side * (1 / length(side)) : Point{1, 0}, points,
                             like);
}

void write_rectangle(const Quad& rectangle, BoxFormat format, double* row) {
  if (format == BoxFormat::xyxyxyxy) {
    for (int i = 0; i < 4; ++i) row[2 * i] = rectangle.x[i], row[2 * i + 1] = rectangle.y[i];
    return;
  }
  const Point first = corner(rectangle, 0), across = corner(rectangle, 1) - first,
              down = corner(rectangle, 3) - first;
  const Point point = format == BoxFormat::xywhr ? first : first + (across + down) * 0.5;
  const double degrees_in_a_unit = format == BoxFormat::obb ? -kDegreesInARadian : 1;
  row[0] = point.x;
  row[1] = point.y;
  row[2] = length(across);
  row[3] = length(down);
  row[4] = degrees_of(across * (1 / row[2]), row[4] * degrees_in_a_unit) / degrees_in_a_unit;
}

}  // namespace lagfast::cpu
