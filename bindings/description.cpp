// Only the arguments' types are checked here. Description checks their values.
#include "description.h"

#include <algorithm>
#include <cmath>

#include "support/arguments.h"

namespace lagfast::bindings {
namespace {

[[noreturn]] void refuse_type(const char* name, const char* expected, py::handle value) {
  const py::object shown = py::module_::import("reprlib").attr("repr")(value);
  throw py::type_error(std::string(name) + " must be " + expected + ", not " +
                       shown.cast<std::string>());
}

bool is_listed(py::handle value) { return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()); }

// Arrays and array scalars of any library become lists and numbers.
py::object plain(py::handle value) {
  const bool is_plain = is_listed(value) || PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr());
  if (!is_plain && py::hasattr(value, "tolist")) return value.attr("tolist")();
  const auto object = py::reinterpret_borrow<py::object>(value);
  return PyRange_Check(value.ptr()) || PyAnySet_Check(value.ptr()) ? py::list(object) : object;
}

double real_of(const char* name, py::handle given) {
  const py::object value = plain(given);
  if (PyFloat_Check(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  if (!PyLong_Check(value.ptr()) || PyBool_Check(value.ptr())) refuse_type(name, "a number", value);
  const double number = PyLong_AsDouble(value.ptr());
  if (!PyErr_Occurred()) return number;
  PyErr_Clear();
  return INFINITY;
}

int64_t whole_of(const char* name, py::handle given) {
  const double number = real_of(name, given);
  if (number != std::floor(number)) {
    refuse(std::string(name) + " must be a whole number, not " + real_text(number));
  }
  return static_cast<int64_t>(std::clamp(number, -0x1p62, 0x1p62));
}

// Calls visit(item) for each item of a sequence, or once for anything else.
template <class Visit>
void for_one_or_each(py::handle given, const Visit& visit) {
  const py::object value = plain(given);
  if (!is_listed(value)) return visit(value);
  for (const py::handle item : value) visit(item);
}

template <class Visit>
void for_each(const char* name, const char* expected, py::handle given, const Visit& visit) {
  const py::object value = plain(given);
  if (!is_listed(value)) refuse_type(name, expected, value);
  for (const py::handle item : value) visit(item);
}

std::string text_of(const char* name, py::handle value) {
  if (!py::isinstance<py::str>(value))
    refuse(std::string(name) + " must be a name, such as 'yolov5'");
  return value.cast<std::string>();
}

// Pairs, or a config's flat list of width, height, width, height.
std::vector<std::array<double, 2>> pairs_of(const char* name, py::handle given) {
  std::vector<double> numbers;
  for_each(name, "a sequence for each layer", given, [&](py::handle item) {
    const size_t before = numbers.size();
    for_one_or_each(item, [&](py::handle number) { numbers.push_back(real_of(name, number)); });
    if (numbers.size() - before > 2) refuse_type(name, "pairs of numbers", item);
  });
  if (numbers.size() % 2) refuse_type(name, "pairs of numbers", given);
  std::vector<std::array<double, 2>> pairs;
  for (size_t i = 0; i < numbers.size(); i += 2) pairs.push_back({numbers[i], numbers[i + 1]});
  return pairs;
}

// One pair, or for each array a pair or None.
std::vector<Quantization> quantization_of(py::handle given) {
  const char* const expected = "(scale, zero_point), or a list with such a pair for each array";
  const auto pair_of = [&](py::handle item) {
    std::vector<double> numbers;
    if (item.is_none()) return Quantization{};
    for_each("quantization", expected, item, [&](py::handle one) {
      // Runtimes give a tensor's scale as an array of one.
      for_one_or_each(
          one, [&](py::handle number) { numbers.push_back(real_of("quantization", number)); });
    });
    if (numbers.size() != 2) refuse_type("quantization", expected, item);
    return Quantization{numbers[0], numbers[1]};
  };
  std::vector<py::object> items;
  for_each("quantization", expected, given, [&](py::handle item) { items.push_back(plain(item)); });
  const auto is_an_entry = [](py::handle item) {
    return item.is_none() || (is_listed(item) && py::len(item) == 2);
  };
  if (!std::any_of(items.begin(), items.end(), is_an_entry)) return {pair_of(given)};
  std::vector<Quantization> all;
  for (const py::object& item : items) all.push_back(pair_of(item));
  return all;
}

std::array<int64_t, 2> keypoints_of(py::handle given) {
  const char* const expected = "how many there are and the length of each, such as (17, 3)";
  std::vector<int64_t> numbers;
  for_each("keypoints", expected, given,
           [&](py::handle one) { numbers.push_back(whole_of("keypoints", one)); });
  if (numbers.size() != 2) refuse_type("keypoints", expected, given);
  return {numbers[0], numbers[1]};
}

// True or False, or the names of parts.
Activated activated_of(py::handle given) {
  const py::object value = plain(given);
  if (!is_listed(value) && !py::isinstance<py::str>(value))
    return static_cast<bool>(py::bool_(value));
  Activated activated;
  for_one_or_each(value,
                  [&](py::handle part) { activate(py::str(part).cast<std::string>(), activated); });
  return activated;
}

void set_option(DecoderOptions& options, std::string_view name, py::handle value) {
  const auto is_true = [&] {
    return static_cast<bool>(py::bool_(py::reinterpret_borrow<py::object>(value)));
  };
  if (name == "conf_thres") options.conf_thres = real_of("conf_thres", value);
  if (name == "iou_thres") options.iou_thres = real_of("iou_thres", value);
  if (name == "max_det") options.max_det = whole_of("max_det", value);
  if (name == "nm") options.nm = whole_of("nm", value);
  if (value.is_none()) return;
  if (name == "style") options.style = style_named(text_of("style", value));
  if (name == "layout") options.layout = layout_named(text_of("layout", value));
  if (name == "bins") options.bins = whole_of("bins", value);
  if (name == "rotated") options.rotated = is_true();
  if (name == "num_classes") options.num_classes = whole_of("num_classes", value);
  if (name == "masks") options.masks = whole_of("masks", value);
  if (name == "keypoints") options.keypoints = keypoints_of(value);
  if (name == "activated") options.activated = activated_of(value);
  if (name == "channels_last") options.channels_last = is_true();
  if (name == "agnostic") options.agnostic = is_true();
  if (name == "multi_label") options.multi_label = is_true();
  if (name == "quantization") options.quantization = quantization_of(value);
  if (name == "anchors") {
    for_each("anchors", "a sequence of layers", value,
             [&](py::handle level) { options.anchors.push_back(pairs_of("anchors", level)); });
  }
  if (name == "strides") {
    for_each("strides", "one number for each layer", value,
             [&](py::handle stride) { options.strides.push_back(real_of("strides", stride)); });
  }
  if (name == "scale_xy") {
    options.scale_xy.clear();
    for_one_or_each(value,
                    [&](py::handle one) { options.scale_xy.push_back(real_of("scale_xy", one)); });
  }
  if (name == "classes") {
    auto& classes = options.classes.emplace();
    for_one_or_each(value,
                    [&](py::handle label) { classes.push_back(whole_of("classes", label)); });
  }
  if (name == "input_size") {
    std::vector<int64_t> sides;
    for_one_or_each(value, [&](py::handle side) { sides.push_back(whole_of("input_size", side)); });
    if (sides.empty() || sides.size() > 2) refuse_type("input_size", "one number or two", value);
    options.input_size = {sides.front(), sides.back()};
  }
}

}  // namespace

void bind_description(py::module_& module) {
  py::class_<Description, std::shared_ptr<Description>>(module, "Description")
      .def(py::init([](const py::dict& given, std::string_view replaced) {
        DecoderOptions options;
        for (const auto& [name, value] : given)
          set_option(options, name.cast<std::string_view>(), value);
        const DropIn drop_in = replaced == "ultralytics" ? DropIn::ultralytics
                               : replaced == "yolov5"    ? DropIn::yolov5
                                                         : DropIn::none;
        return std::make_shared<Description>(std::move(options), drop_in);
      }));
}

}  // namespace lagfast::bindings
