// Chooses, at run time, which build of the leaf loops runs.
#pragma once

#include <string>
#include <vector>

#include "cpu/leaves/anchors.h"

namespace lagfast {

// The levels that this build has and this processor runs, from "baseline" upwards.
std::vector<std::string> simd_levels();
void set_simd_level(const std::string& name);

const AnchorLeaves& anchor_leaves();

}  // namespace lagfast
