// _core.Decoder: the decoder on NumPy arrays.
#include <atomic>
#include <cstring>
#include <optional>

#include "cpu/decode.h"
#include "cpu/detect.h"
#include "cpu/photo/results.h"
#include "decoder/plan.h"
#include "description.h"
#include "photo.h"

namespace lagfast::bindings {
namespace {

// Letting go of Python's lock costs more than a call on so few bytes does.
constexpr size_t kBytesWorthTheLock = 1 << 16;

std::optional<DataType> type_of(const py::dtype& dtype) {
  if (dtype.byteorder() != '=' && dtype.byteorder() != '|') return {};
  if (dtype.char_() == 'f') return DataType::float32;
  if (dtype.char_() == 'e') return DataType::float16;
  if (dtype.char_() == 'b') return DataType::int8;
  if (dtype.char_() == 'B') return DataType::uint8;
  if (dtype.char_() == 'H') return DataType::uint16;
  return {};
}

// Nothing, unless the value is a NumPy array that the engine can read where it is.
std::optional<Tensor> tensor_of(py::handle value) {
  constexpr int kReadable = py::array::c_style | py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  if (!py::isinstance<py::array>(value)) return {};
  const auto array = py::reinterpret_borrow<py::array>(value);
  const std::optional<DataType> type = type_of(array.dtype());
  if (!type || (array.flags() & kReadable) != kReadable) return {};
  const auto rank = static_cast<size_t>(array.ndim());
  int64_t shape[Tensor::kMaxRank];
  std::copy_n(array.shape(), std::min<size_t>(rank, Tensor::kMaxRank), shape);
  return Tensor(array.data(), *type, shape, rank);
}

struct Workspace {
  explicit Workspace(bool reused) : detector(reused) {}

  // Takes an array, or lists and tuples of them two deep.
  bool add(py::handle value, int depth = 0) {
    if (depth < 2 && (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()))) {
      for (py::ssize_t i = 0; i < PySequence_Fast_GET_SIZE(value.ptr()); ++i) {
        if (!add(PySequence_Fast_GET_ITEM(value.ptr(), i), depth + 1)) return false;
      }
      return true;
    }
    const std::optional<Tensor> tensor = tensor_of(value);
    if (!tensor) return false;
    tensors.push_back(*tensor);
    owners.push_back(py::reinterpret_borrow<py::object>(value));
    return true;
  }

  template <class Op>
  void run_on_inputs(const Op& op) {
    size_t bytes = 0;
    for (const Tensor& tensor : tensors) bytes += bytes_of(tensor);
    bytes < kBytesWorthTheLock ? op() : run(op);
  }

  std::vector<Tensor> tensors;
  std::vector<py::object> owners;  // another thread could empty the caller's list
  Plan plan;
  cpu::Detector detector;
};

class CpuDecoder {
 public:
  CpuDecoder(std::shared_ptr<Description> description, bool reused)
      : description_(std::move(description)), reused_(reused) {}
  ~CpuDecoder() { delete idle_.load(); }

  // None if some array must first be converted. So plain NumPy input needs no work in Python.
  py::object detect_if_readable(py::handle outputs) {
    const Lease own(*this);
    if (!take_if_readable(*own, outputs)) return py::none();
    return rows_of_images(*own, find(*own, nullptr));
  }

  // The same holds here, unless the arrays `are_packed`.
  py::object in_photo(py::handle outputs, const py::list& frame_numbers, bool are_packed) {
    const Lease own(*this);
    if (!take_if_readable(*own, outputs) && !are_packed) return py::none();
    std::vector<Frame> frames;
    for (const py::handle numbers : frame_numbers) frames.push_back(frame_of(numbers));
    auto all = run([&] {
      return cpu::detect_in_photos(*description_, own->plan, own->detector, own->tensors, frames);
    });
    py::list images;
    for (PhotoDetections& found : all) images.append(as_arrays(std::move(found)));
    return std::move(images);
  }

  py::tuple detect(const py::list& arrays, py::handle further_rows, bool with_sources) {
    const Lease own(*this, arrays);
    const std::optional<Tensor> further = tensor_of(further_rows);
    const Predictions& predictions = find(*own, further ? &*further : nullptr);
    py::list sources;
    for (int image = 0; with_sources && image < predictions.images; ++image) {
      const std::vector<int>& rows = own->detector.found(image).sources;
      sources.append(array_of<int64_t>(rows, {static_cast<py::ssize_t>(rows.size())}));
    }
    return py::make_tuple(rows_of_images(*own, predictions), sources);
  }

  py::tuple padded(const py::list& arrays) {
    const Lease own(*this, arrays);
    const int rows_each = padded_rows(*description_);
    const Predictions& predictions = own->plan.fit(*description_, own->tensors);
    const py::object rows =
        empty_array<float>({predictions.images, rows_each, detection_columns(predictions.format)});
    const py::object counts = empty_array<int32_t>({predictions.images});
    own->run_on_inputs([&, values = data_of<float>(rows), numbers = data_of<int32_t>(counts)] {
      own->detector.detect(predictions);
      own->detector.write_padded(predictions, rows_each, values, numbers);
    });
    return py::make_tuple(rows, counts);
  }

  py::object decode(const py::list& arrays) {
    const Lease own(*this, arrays);
    const Predictions& predictions = own->plan.fit(*description_, own->tensors);
    const py::object rows =
        empty_array<float>({predictions.images, predictions.rows, channels(predictions.format)});
    own->run_on_inputs(
        [&, values = data_of<float>(rows)] { cpu::decode(*description_, predictions, values); });
    return rows;
  }

 private:
  // The decoder's workspace for the length of a call. A second thread gets one of its own.
  class Lease {
   public:
    explicit Lease(CpuDecoder& decoder) : decoder_(decoder), own_(decoder.idle_.exchange(nullptr)) {
      if (!own_) own_ = new Workspace(decoder.reused_);
    }
    Lease(CpuDecoder& decoder, const py::list& arrays) : Lease(decoder) {
      if (!own_->add(arrays, 1)) throw py::type_error("the arrays have not been packed");
    }
    ~Lease() {
      own_->tensors.clear();
      own_->owners.clear();
      delete decoder_.idle_.exchange(own_);
    }
    Workspace* operator->() const { return own_; }
    Workspace& operator*() const { return *own_; }

   private:
    CpuDecoder& decoder_;
    Workspace* own_;
  };

  bool take_if_readable(Workspace& own, py::handle outputs) const {
    const DecoderOptions& options = description_->options;
    if (!own.add(outputs) || own.tensors.empty()) return false;
    const bool is_usual = options.style ? !py::isinstance<py::array>(outputs)
                                        : own.tensors.size() <= (options.masks ? 2 : 1);
    const bool lacks_a_scale =
        own.tensors[0].type >= DataType::int8 && options.quantization.empty();
    return is_usual && !lacks_a_scale;
  }

  const Predictions& find(Workspace& own, const Tensor* further_rows) const {
    const Predictions& predictions = own.plan.fit(*description_, own.tensors, further_rows);
    own.run_on_inputs([&] {
      own.detector.detect(predictions);
      own.detector.require_plausible(*description_, predictions);
    });
    return predictions;
  }

  static py::list rows_of_images(const Workspace& own, const Predictions& predictions) {
    py::list images(predictions.images);
    for (int image = 0; image < predictions.images; ++image) {
      const cpu::Found& found = own.detector.found(image);
      const auto count = static_cast<py::ssize_t>(found.sources.size());
      images[image] = array_of<float>(found.values, {count, detection_columns(predictions.format)});
    }
    return images;
  }

  std::shared_ptr<const Description> description_;
  bool reused_;
  std::atomic<Workspace*> idle_{nullptr};
};

}  // namespace

void bind_decoder(py::module_& module) {
  py::class_<CpuDecoder>(module, "Decoder", py::module_local())
      .def(py::init<std::shared_ptr<Description>, bool>())
      .def("detect_if_readable", &CpuDecoder::detect_if_readable)
      .def("detect", &CpuDecoder::detect)
      .def("in_photo", &CpuDecoder::in_photo)
      .def("padded", &CpuDecoder::padded)
      .def("decode", &CpuDecoder::decode);
}

}  // namespace lagfast::bindings
