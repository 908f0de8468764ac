#!/usr/bin/env bash
# The whole GPU check, on synthetic data and with no network: build, tests, compute-sanitizer and
# benchmarks. It ends within ten minutes, and saves seven files in the given folder.
#
#     scripts/check_gpu.sh [FOLDER [STEP...]]
#
# By default it runs every step, correctness first. The steps tests, cpp, memcheck, racecheck and
# synccheck share the GPU. Then come the benchmarks everyday, threads, scaling and kernels, one at a time.
# Steps that are named run one at a time, each with all the time left.
#
# It needs nvcc, compute-sanitizer and CMake, and a python with NumPy, CuPy, pybind11, pytest and
# Hypothesis. With PyTorch, torchvision and ultralytics, it also tests and times tensors, measures
# the time in kernels, and has them as peers.
#
# With REHEARSE=1 it needs no GPU, but an installed lagfast with LAGFAST_EMULATE_CUDA=ON. It then
# builds nothing, lists the tests of each step, and runs the benchmarks under emulation.
set -uo pipefail

out=$(realpath -m "${1:-results/gpu}")
steps=("${@:2}")
checks=(tests cpp memcheck racecheck synccheck)
benchmarks=(everyday threads scaling kernels)
for name in "${steps[@]}"; do
  [[ " ${checks[*]} ${benchmarks[*]} " == *" $name "* ]] || { echo "no step $name" >&2; exit 2; }
done
cd "$(dirname "$0")/.." || exit
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"
: >"$out/summary.txt"
deadline=575
export PYTHONPATH="$work/site${PYTHONPATH:+:$PYTHONPATH}" PYTHONUNBUFFERED=1 LAGFAST_REQUIRE=cuda

# step NAME SECONDS COMMAND...
step() {
  local name=$1 limit=$2 start=$SECONDS verdict=passed
  shift 2
  ((limit > deadline - SECONDS)) && limit=$((deadline - SECONDS))
  echo "== $name" >>"$work/$name.log"
  # After SIGINT, pytest still prints the failures so far, and Python says where it was.
  ((limit > 0)) && timeout -s INT -k 10 "$limit" "$@" >>"$work/$name.log" 2>&1 || verdict=FAILED
  echo "$name: $verdict after $((SECONDS - start)) of $limit s" | tee -a "$out/summary.txt"
  cat "$work/$name.log" >>"$out/log.txt"
  [[ $verdict == passed ]] || { tail -n 30 "$work/$name.log"; return 1; }
}

# Without CuPy's memory pool, each array is an allocation of its own, whose ends memcheck can see.
# A graph cannot be captured without the pool.
sanitize() {
  local tool=(compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no --kernel-name kns=lagfast)
  [[ ! ${REHEARSE:-} ]] || tool=()
  step "$1" "$2" "${tool[@]}" "${python[@]}" "$work/unpooled.py" \
    "${tests[@]}" -k "cuda and not torch and not tensors and not graph and ($3)"
}
echo "import sys, cupy, pytest; cupy.cuda.set_allocator(None); sys.exit(pytest.main())" >"$work/unpooled.py"

# run NAME SECONDS
run() {
  local every_kernel="reference or every_back_end or spans or chain or any_better or no_cap or outgrow_a_shared"
  case $1 in
    tests) step tests "$2" python -m pytest "${tests[@]}" -k "cuda or test_tensors.py" ;;
    cpp) [[ ${REHEARSE:-} ]] || step cpp "$2" "$work/build/tests/cpp/test_cuda" ;;
    memcheck) sanitize "$1" "$2" "not outgrow_the_first" ;;
    racecheck | synccheck) sanitize "$1" "$2" "$every_kernel" ;;
    kernels) benchmark "$1" "$2" --only everyday scaling --profile ;;
    *) benchmark "$1" "$2" --only "$1" ;;
  esac
}

# benchmark NAME SECONDS OPTION...
benchmark() {
  step "$1" "$2" "${python[@]}" benchmarks/run.py "${@:3}" --out "$work/$1" "${sizes[@]}"
  [[ -f $work/$1/results.md ]] || return
  cat "$work/$1/results.md" >>"$out/results.md"
  cp "$work/$1/results.json" "$out/$1.json"
}

build() {
  command -v ninja >/dev/null && export CMAKE_GENERATOR=Ninja
  step configure 60 cmake -S . -B "$work/build" -DCMAKE_BUILD_TYPE=Release -DLAGFAST_CUDA=ON \
    -DLAGFAST_CPP_TESTS=ON -DCMAKE_CUDA_FLAGS=-lineinfo \
    -DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS:-native}" -DPython_EXECUTABLE="$(command -v python)" \
    -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" || exit
  step build 200 cmake --build "$work/build" --parallel "$(nproc)" || exit
  mkdir "$work/site" && tar -C python --exclude '*.so' -c lagfast | tar -C "$work/site" -x || exit
  step install 20 cmake --install "$work/build" --prefix "$work/site" || exit
  step import 30 python -c "
import lagfast._cuda
assert lagfast._cuda.__file__.startswith('$work'), 'an editable install hides this build'
print(info := lagfast.info())
assert info['gpus'] and not info['cuda_missing']" || exit
}

tests=(-q -p no:cacheprovider tests/base/gpu tests/inference tests/anchors)
python=(python)
sizes=()
: >"$out/log.txt"
if [[ ${REHEARSE:-} ]]; then
  tests+=(--collect-only)
  python+=(tests/emulation/run.py)
  sizes=(--once --max-boxes 10000)
else
  build
fi

: >"$out/results.md"
if ((${#steps[@]})); then
  for name in "${steps[@]}"; do run "$name" "$deadline"; done
else
  for name in "${checks[@]}"; do run "$name" 170 & done
  wait
  # The longest would otherwise leave the last no time.
  for name in "${benchmarks[@]:0:3}"; do run "$name" $(((deadline - SECONDS) * 2 / 3)); done
  run kernels "$deadline"
fi
cat "$out/results.md"

! grep -q FAILED "$out/summary.txt"
