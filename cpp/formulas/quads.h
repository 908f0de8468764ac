// Rotated boxes, as four points, and their exact IoU.
#pragma once

#include "formulas/overlap.h"
#include "lagfast/types.h"

namespace lagfast {

constexpr double kDegreesInARadian = 57.29577951308232;

struct Direction {
  double cos, sin;
};

// Our own, so that every back end has the same bits. Right angles are exact.
LAGFAST_FORMULA Direction direction_of(double degrees) {
  constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  degrees = clamped(degrees, -1e15, 1e15) + (degrees - degrees);
  const double rounded = degrees * (1.0 / 90) + kRounder;
  const uint64_t quarter = bit_cast<uint64_t>(rounded);
  const double r = (degrees - 90 * (rounded - kRounder)) * 0.017453292519943295;
  const double r2 = r * r, r4 = r2 * r2, r8 = r4 * r4;
  // Taylor's series, which are within an ulp or two up to 45 degrees.
  const double cos =
      1 - r2 * (((1.0 / 2 - r2 * (1.0 / 24)) + r4 * (1.0 / 720 - r2 * (1.0 / 40320))) +
                r8 * ((1.0 / 3628800 - r2 * (1.0 / 479001600)) +
                      r4 * (1.0 / 87178291200 - r2 * (1.0 / 20922789888000))));
  const double sin =
      r - r * r2 *
              (((1.0 / 6 - r2 * (1.0 / 120)) + r4 * (1.0 / 5040 - r2 * (1.0 / 362880))) +
               r8 * ((1.0 / 39916800 - r2 * (1.0 / 6227020800)) + r4 * (1.0 / 1307674368000)));
  // Multiplying, since a branch on the quarter would be mispredicted half the time.
  const double odd = static_cast<int>(quarter & 1), sign = 1 - static_cast<int>(quarter & 2);
  return {sign * ((1 - odd) * cos - odd * sin), sign * ((1 - odd) * sin + odd * cos)};
}

// A simple polygon, convex or not, in either winding.
struct alignas(32) Quad {
  double x[4], y[4];
};

// Twice the area, with the winding's sign, of the polygon through points 0, b, c and d.
LAGFAST_FORMULA double winding_area(const Quad& quad, int b = 1, int c = 2, int d = 3) {
  return (quad.x[c] - quad.x[0]) * (quad.y[d] - quad.y[b]) -
         (quad.x[d] - quad.x[b]) * (quad.y[c] - quad.y[0]);
}

LAGFAST_FORMULA bool is_finite(const Quad& quad) { return is_finite(winding_area(quad)); }

LAGFAST_FORMULA Box<double> bounds_of(const Quad& quad) {
  const double *x = quad.x, *y = quad.y;
  return {lesser(lesser(x[0], x[1]), lesser(x[2], x[3])),
          lesser(lesser(y[0], y[1]), lesser(y[2], y[3])),
          greater(greater(x[0], x[1]), greater(x[2], x[3])),
          greater(greater(y[0], y[1]), greater(y[2], y[3]))};
}

LAGFAST_FORMULA int columns_of(BoxFormat format) {
  return format == BoxFormat::xyxy ? 4 : format == BoxFormat::xyxyxyxy ? 8 : 5;
}

// Points whose edges cross were listed out of order, as when they are sorted by row.
LAGFAST_FORMULA Quad untangled(const Quad& quad) {
  const double *x = quad.x, *y = quad.y;
  int left_turns = 0, right_turns = 0;
  for (int i = 0; i < 4; ++i) {
    const int j = (i + 1) % 4, k = (i + 2) % 4;
    const double turn = (x[j] - x[i]) * (y[k] - y[j]) - (y[j] - y[i]) * (x[k] - x[j]);
    left_turns += turn > 0;
    right_turns += turn < 0;
  }
  if (left_turns != 2 || right_turns != 2) return quad;
  if (fabs(winding_area(quad, 2, 1, 3)) > fabs(winding_area(quad, 1, 3, 2))) {
    return {{x[0], x[2], x[1], x[3]}, {y[0], y[2], y[1], y[3]}};
  }
  return {{x[0], x[1], x[3], x[2]}, {y[0], y[1], y[3], y[2]}};
}

template <class T>
LAGFAST_FORMULA Quad quad_of(const T* row, BoxFormat format) {
  if (format == BoxFormat::xyxyxyxy) {
    return untangled({{row[0], row[2], row[4], row[6]}, {row[1], row[3], row[5], row[7]}});
  }
  // A negative side leaves no area, as with an inverted upright box. An infinite one gives NaN.
  const double w = greater<double>(row[2], 0) + (row[2] - row[2]);
  const double h = greater<double>(row[3], 0) + (row[3] - row[3]);
  const Direction along =
      direction_of(format == BoxFormat::obb ? row[4] * -kDegreesInARadian : row[4]);
  const double wx = w * along.cos, wy = -w * along.sin, hx = h * along.sin, hy = h * along.cos;
  const double back = format == BoxFormat::xywhr ? 0 : 0.5;
  const double x = row[0] - back * (wx + hx), y = row[1] - back * (wy + hy);
  if (w * h == 0) return {{x, x, x, x}, {y, y, y, y}};
  return {{x, x + wx, x + wx + hx, x + hx}, {y, y + wy, y + wy + hy, y + hy}};
}

// A quad's edges, each as a line over an interval of x.
struct alignas(32) Edges {
  double left[4], right[4];
  double x[4], y[4], slope[4];
  double heading[4];  // 1 if it runs to the right, and otherwise -1
};

LAGFAST_FORMULA Edges edges_of(const Quad& quad) {
  alignas(32) const double next_x[4] = {quad.x[1], quad.x[2], quad.x[3], quad.x[0]};
  alignas(32) const double next_y[4] = {quad.y[1], quad.y[2], quad.y[3], quad.y[0]};
  Edges edges;
  LAGFAST_KEEP_LOOP
  for (int i = 0; i < 4; ++i) {
    const double run = next_x[i] - quad.x[i], slope = (next_y[i] - quad.y[i]) / run;
    edges.left[i] = lesser(quad.x[i], next_x[i]);
    edges.right[i] = greater(quad.x[i], next_x[i]);
    edges.x[i] = quad.x[i];
    edges.y[i] = quad.y[i];
    edges.slope[i] = is_finite(slope) ? slope : 0;
    edges.heading[i] = run > 0 ? 1 : -1;
  }
  return edges;
}

// Twice the area between edge i of one quad and edge j of another, where both lie over the same x.
LAGFAST_FORMULA double area_between(const Edges& a, int i, const Edges& b, int j) {
  const double left = greater(a.left[i], b.left[j]), right = lesser(a.right[i], b.right[j]);
  const double offset = a.y[i] - b.y[j];
  const double first = offset + (left - a.x[i]) * a.slope[i] - (left - b.x[j]) * b.slope[j];
  const double last = offset + (right - a.x[i]) * a.slope[i] - (right - b.x[j]) * b.slope[j];
  const double gaps = fabs(first) + fabs(last);
  const double two_triangles = (first * first + last * last) / gaps;
  const double height = first * last < 0 ? two_triangles : gaps;
  return right > left ? (right - left) * height : 0;
}

// On a vertical line, [p, q] and [r, s] share (|p - s| + |q - r| - |p - r| - |q - s|) / 2. So the
// shared area is a signed sum of the areas between all pairs of edges. Unlike clipping, that is
// continuous in the corners, so twins and shared edges are no special cases.
LAGFAST_FORMULA double iou_of(const Quad& a, const Quad& b) {
  const Edges first = edges_of(a), second = edges_of(b);
  alignas(32) double sums[4] = {}, magnitudes[4] = {};
  for (int i = 0; i < 4; ++i) {
    LAGFAST_KEEP_LOOP
    for (int j = 0; j < 4; ++j) {
      const double area = area_between(first, i, second, j);
      sums[j] += first.heading[i] * second.heading[j] * area;
      magnitudes[j] += area;
    }
  }
  const double area_a = fabs(winding_area(a)) / 2, area_b = fabs(winding_area(b)) / 2;
  const double sum = fabs((sums[0] + sums[1]) + (sums[2] + sums[3])) / 4;
  // Boxes that only touch must give exactly 0, whatever rounding leaves of the sum.
  const double noise = ((magnitudes[0] + magnitudes[1]) + (magnitudes[2] + magnitudes[3])) * 1e-14;
  const double smaller = lesser(area_a, area_b), both = area_a + area_b;
  const double shared = sum > noise + smaller * 1e-10 ? lesser(sum, smaller) : 0;
  return (shared > 0 ? lesser(shared / (both - shared), 1.0) : 0) + (both - both);
}

// The same, with no work for the many pairs whose bounds are apart.
LAGFAST_FORMULA double iou_if_near(const Quad& a, const Quad& b) {
  const bool apart = shared_area(bounds_of(a), bounds_of(b)) == 0 && is_finite(a) && is_finite(b);
  return apart ? 0 : iou_of(a, b);
}

}  // namespace lagfast
