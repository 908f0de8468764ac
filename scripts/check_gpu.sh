#!/usr/bin/env bash
# The whole GPU check, on synthetic data and with no network: build, tests, compute-sanitizer and
# benchmark. It ends within ten minutes, and saves every log and result in the given folder.
#
#     scripts/check_gpu.sh [FOLDER]
#
# It needs nvcc, compute-sanitizer and CMake, and a python with NumPy, CuPy, pybind11, pytest and
# Hypothesis. With PyTorch and torchvision, it also tests tensors and times them as peers.
set -uo pipefail

out=$(realpath -m "${1:-results/gpu}")
cd "$(dirname "$0")/.." || exit
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"
: >"$out/summary.txt"
deadline=580
export PYTHONPATH="$work/site${PYTHONPATH:+:$PYTHONPATH}" PYTHONUNBUFFERED=1 LAGFAST_REQUIRE=cuda

# step NAME SECONDS COMMAND...
step() {
  local name=$1 limit=$2 start=$SECONDS verdict=passed
  shift 2
  ((limit > deadline - SECONDS)) && limit=$((deadline - SECONDS))
  echo "== $name" >>"$work/$name.log"
  ((limit > 0)) && timeout -k 5 "$limit" "$@" >>"$work/$name.log" 2>&1 || verdict=FAILED
  echo "$name: $verdict after $((SECONDS - start)) of $limit s" | tee -a "$out/summary.txt"
  cat "$work/$name.log" >>"$out/log.txt"
  [[ $verdict == passed ]] || { tail -n 30 "$work/$name.log"; return 1; }
}

# Without CuPy's memory pool, each array is an allocation of its own, whose ends memcheck can see.
sanitize() {
  step "$1" 170 compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no \
    --kernel-name kns=lagfast \
    python -c "import sys, cupy, pytest; cupy.cuda.set_allocator(None); sys.exit(pytest.main())" \
    "${tests[@]}" -k "cuda and not torch and ($2)"
}

tests=(-q -p no:cacheprovider tests/anchors tests/inference tests/base/gpu)
: >"$out/log.txt"
command -v ninja >/dev/null && export CMAKE_GENERATOR=Ninja
step configure 60 cmake -S . -B "$work/build" -DCMAKE_BUILD_TYPE=Release -DLAGFAST_CUDA=ON \
  -DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS:-native}" -DPython_EXECUTABLE="$(command -v python)" \
  -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" || exit
step build 200 cmake --build "$work/build" --parallel "$(nproc)" || exit
mkdir "$work/site" && cp -r python/lagfast "$work/site" || exit
step install 20 cmake --install "$work/build" --prefix "$work/site" || exit
step import 30 python -c "
import lagfast._cuda
assert lagfast._cuda.__file__.startswith('$work'), 'an editable install hides this build'
print(info := lagfast.info())
assert info['gpus']" || exit

# These share the GPU. The benchmark then has the machine to itself.
step tests 170 python -m pytest "${tests[@]}" -k "cuda or test_tensors.py" &
sanitize memcheck "not outgrow" &
every_kernel="reference or every_back_end or spans or chain"
sanitize racecheck "$every_kernel" &
sanitize synccheck "$every_kernel" &
wait
step benchmark "$deadline" python benchmarks/run.py --only scaling --out "$out"

! grep -q FAILED "$out/summary.txt"
