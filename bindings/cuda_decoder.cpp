// _cuda.Decoder: the decoder on GPU arrays.
#include <pybind11/stl.h>

#include <optional>

#include "decoder/plan.h"
#include "description.h"
#include "detector.h"
#include "formulas/candidates.h"
#include "host.h"

namespace lagfast::bindings {
namespace {

Tensor tensor_of(py::handle array) {
  const auto name = py::str(array.attr("dtype")).cast<std::string>();
  const auto is = [&](const char* type) { return name.find(type) != std::string::npos; };
  const DataType type = is("float32")   ? DataType::float32
                        : is("float16") ? DataType::float16
                        : is("uint16")  ? DataType::uint16
                        : is("uint8")   ? DataType::uint8
                                        : DataType::int8;
  const auto shape = array.attr("shape").cast<std::vector<int64_t>>();
  return {address_of(array), type, shape.data(), shape.size()};
}

std::vector<Tensor> tensors_of(const py::list& arrays) {
  std::vector<Tensor> tensors;
  for (const py::handle array : arrays) tensors.push_back(tensor_of(array));
  return tensors;
}

struct PaddedArrays {
  py::object rows, counts, sources;

  cuda::Padded make(const Predictions& predictions, int rows_each, bool with_sources) {
    rows =
        empty_array<float>({predictions.images, rows_each, detection_columns(predictions.format)});
    counts = empty_array<int32_t>({predictions.images});
    if (with_sources) sources = empty_array<int64_t>({predictions.images, rows_each});
    return {data_of<float>(rows), data_of<int32_t>(counts),
            with_sources ? data_of<int64_t>(sources) : nullptr, rows_each};
  }
};

// Each image's part of a padded array, as a view.
py::list trimmed(const py::object& padded, const std::vector<int32_t>& counts) {
  py::list images;
  for (size_t image = 0; padded && image < counts.size(); ++image) {
    images.append(padded[py::make_tuple(image, py::slice(0, counts[image], 1))]);
  }
  return images;
}

class CudaDecoder {
 public:
  CudaDecoder(std::shared_ptr<Description> description, bool reused)
      : description_(std::move(description)), detector_(reused) {}

  py::tuple detect(const py::list& arrays, py::handle further_rows, bool with_sources) {
    const std::vector<Tensor> tensors = tensors_of(arrays);
    const Tensor further = further_rows.is_none() ? Tensor() : tensor_of(further_rows);
    Plan plan;
    const Predictions& predictions =
        plan.fit(*description_, tensors, further.rank ? &further : nullptr);
    PaddedArrays out;
    const auto reserve = [&](int rows_each) {
      return with_lock([&] { return out.make(predictions, rows_each, with_sources); });
    };
    const cuda::Context context = cuda::current_context();
    const std::vector<int32_t> counts =
        run([&] { return detector_.detect(context, *description_, predictions, reserve); });
    return py::make_tuple(trimmed(out.rows, counts), trimmed(out.sources, counts));
  }

  py::tuple padded(const py::list& arrays) {
    Plan plan;
    const Predictions& predictions = plan.fit(*description_, tensors_of(arrays));
    PaddedArrays out;
    const cuda::Padded memory = out.make(predictions, padded_rows(*description_), false);
    const cuda::Context context = cuda::current_context();
    run([&] { detector_.padded(context, predictions, memory); });
    return py::make_tuple(out.rows, out.counts);
  }

  py::object decode(const py::list& arrays) {
    Plan plan;
    const Predictions& predictions = plan.fit(*description_, tensors_of(arrays));
    const py::object rows =
        empty_array<float>({predictions.images, predictions.rows, channels(predictions.format)});
    float* const values = data_of<float>(rows);
    const cuda::Context context = cuda::current_context();
    run([&] { cuda::decode(context, predictions, values); });
    return rows;
  }

 private:
  std::shared_ptr<const Description> description_;
  cuda::Detector detector_;
};

}  // namespace

void bind_decoder(py::module_& module) {
  py::class_<CudaDecoder>(module, "Decoder", py::module_local())
      .def(py::init<std::shared_ptr<Description>, bool>())
      .def("detect", &CudaDecoder::detect)
      .def("padded", &CudaDecoder::padded)
      .def("decode", &CudaDecoder::decode);
}

}  // namespace lagfast::bindings
