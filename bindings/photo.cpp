#include "photo.h"

#include <pybind11/stl.h>

#include <array>

#include "decoder/description.h"

namespace lagfast::bindings {
namespace {

using Pair = std::array<int64_t, 2>;
using FrameNumbers = std::array<int64_t, 8>;

FrameNumbers py_frame(Pair input, Pair image, std::string_view resize, int64_t stride) {
  const Frame frame({input[0], input[1]}, {image[0], image[1]}, resize_named(resize), stride);
  return {frame.input.width,   frame.input.height,   frame.image.width, frame.image.height,
          frame.resized.width, frame.resized.height, frame.left,        frame.top};
}

// In place, on contiguous float64 rows that start with a box.
void py_to_photo(py::handle numbers, const py::array& rows, std::string_view format) {
  const Frame frame = frame_of(numbers);
  const BoxFormat kind = format_named(format);
  double* const values = data_of<double>(rows);
  for (py::ssize_t i = 0; i < rows.shape(0); ++i) frame.to_photo(kind, values + i * rows.shape(1));
}

// The photo's pixels are adjacent within a line. Its channels may run backwards.
void py_letterbox(const py::array& pixels, py::handle numbers, const py::array& input,
                  bool channels_last) {
  const Frame frame = frame_of(numbers);
  const bool is_bgr = pixels.strides(2) < 0;
  const Photo photo{data_of<const uint8_t>(pixels) - (is_bgr ? 2 : 0), pixels.strides(0), is_bgr};
  const auto fill = [&](auto* values) {
    run([&] { letterbox(photo, frame, values, channels_last); });
  };
  input.itemsize() == 1 ? fill(data_of<uint8_t>(input)) : fill(data_of<float>(input));
}

}  // namespace

Frame frame_of(py::handle numbers) {
  const auto own = numbers.cast<FrameNumbers>();
  Frame frame({own[0], own[1]}, {own[2], own[3]});
  frame.resized = {own[4], own[5]};
  frame.left = own[6];
  frame.top = own[7];
  return frame;
}

py::tuple as_arrays(PhotoDetections found) {
  const auto count = static_cast<py::ssize_t>(found.size());
  py::object places = py::none(), pixels = py::none();
  if (!found.masks.empty()) {
    std::vector<int64_t> numbers;
    for (const auto& [x, y, width, height, start] : found.masks) {
      numbers.insert(numbers.end(), {x, y, width, height, static_cast<int64_t>(start)});
    }
    places = array_of<int64_t>(numbers, {count, 5});
    using Bytes = std::vector<uint8_t>;
    auto* const held = new Bytes(std::move(found.mask_pixels));
    const py::capsule owner(held, [](void* own) { delete static_cast<Bytes*>(own); });
    pixels = py::array(py::dtype::of<bool>(), {held->size()}, held->data(), owner);
  }
  const auto values = static_cast<py::ssize_t>(found.keypoints.size());
  return py::make_tuple(array_of<float>(found.boxes, {count, found.box_columns}),
                        array_of<float>(found.scores, {count}),
                        array_of<int64_t>(found.classes, {count}),
                        array_of<float>(found.keypoints, {values}), places, pixels);
}

void bind_photo(py::module_& module) {
  module.def("frame", py_frame);
  module.def("to_photo", py_to_photo);
  module.def("letterbox", py_letterbox);
}

}  // namespace lagfast::bindings
