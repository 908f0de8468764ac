// Chooses, at run time, which build of the leaf loops runs.
#pragma once

#include "cpu/leaves/anchors.h"
#include "cpu/leaves/decoding.h"
#include "cpu/leaves/iou.h"
#include "cpu/leaves/photo.h"
#include "cpu/leaves/scoring.h"
#include "cpu/suppression/leaves.h"
#include "lagfast/runtime.h"

namespace lagfast {

const AnchorLeaves& anchor_leaves();
const DecodingLeaves& decoding_leaves();
const AllIouLeaves& iou_leaves();
const ScoringLeaves& scoring_leaves();
const PhotoLeaves& photo_leaves();
const suppression::ShapeLeaves& shape_leaves();

}  // namespace lagfast
