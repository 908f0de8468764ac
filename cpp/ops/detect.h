// What both back ends share in going from predictions to detections.
//
// An image's detections come by falling score, then row, then class. A candidate whose box or score
// is not finite is left out. Rows that are already detections are only filtered.
#pragma once

#include "formulas/candidates.h"

namespace lagfast {

template <class Shape>
struct ShapeRule {
  using Type = Shape;
  Rule<RealOf<Shape>> rule;
  double deviations;  // for a Gaussian's bounds
};

// Calls visit(shape_rule), for the kind of box that these predictions have.
template <class Visit>
auto with_shape(const Predictions& predictions, const Visit& visit) {
  const RowFormat format = predictions.format;
  const double threshold = predictions.selection.iou_threshold;
  if (!format.rotated || format.coding == Coding::detections) {
    return visit(ShapeRule<Box<float>>{upright_rule<float>(threshold), 0});
  }
  if (format.overlap == Overlap::iou) {
    return visit(ShapeRule<Quad>{quad_rule(threshold, BoxFormat::cxcywhr), 0});
  }
  const Rule<double> rule = gaussian_rule(threshold);
  return visit(ShapeRule<Gaussian>{rule, deviations_for(rule.cutoff)});
}

}  // namespace lagfast
