// Chooses, at run time, which build of the leaf loops runs.
#pragma once

#include <string>
#include <vector>

#include "cpu/leaves/anchors.h"
#include "cpu/leaves/decoding.h"
#include "cpu/leaves/iou.h"
#include "cpu/leaves/scoring.h"
#include "cpu/leaves/suppression.h"

namespace lagfast {

// The levels that this build has and this processor runs, from "baseline" upwards.
std::vector<std::string> simd_levels();
void set_simd_level(const std::string& name);

const AnchorLeaves& anchor_leaves();
const DecodingLeaves& decoding_leaves();
const AllIouLeaves& iou_leaves();
const ScoringLeaves& scoring_leaves();
const ShapeLeaves& shape_leaves();

}  // namespace lagfast
