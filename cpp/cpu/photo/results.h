// From a network's outputs to detections in the photos' own pixels.
#pragma once

#include "cpu/detect.h"
#include "decoder/plan.h"

namespace lagfast::cpu {

// There is one frame for each image, or one for all. A detection whose mask is empty is left out.
std::vector<PhotoDetections> detect_in_photos(const Description& description, Plan& plan,
                                              Detector& detector, Tensors outputs,
                                              const std::vector<Frame>& frames);

}  // namespace lagfast::cpu
