#!/usr/bin/env bash
# Builds the C++ library with no Python, runs its tests, installs it, and then builds and runs
# examples/cpp against the installed package, and with lagfast as a shared subproject. Further
# arguments are options for CMake.
#
#     scripts/check_cpp.sh FOLDER [OPTION...]
set -euo pipefail
work=$(realpath -m "$1")
cd "$(dirname "$0")/.."

cmake -S . -B "$work/library" -DLAGFAST_PYTHON=OFF -DLAGFAST_CPP_TESTS=ON "${@:2}" >/dev/null
cmake --build "$work/library" --parallel "$(nproc)" | grep -v '^\[' || ((PIPESTATUS[0] == 0))
ctest --test-dir "$work/library" --output-on-failure
cmake --install "$work/library" --prefix "$work/installed" >/dev/null

cmake -S examples/cpp -B "$work/example" -DCMAKE_PREFIX_PATH="$work/installed" >/dev/null
cmake --build "$work/example" >/dev/null
"$work/example/detect" | grep -x "class 5, score 0.88: 240 240 432 432"
[[ ! -e $work/example/detect_on_gpu ]] || "$work/example/detect_on_gpu"

# With no build type, as a new project has. That must still optimise lagfast, and leave CUDA out.
cmake -S examples/cpp -B "$work/parent" -DLAGFAST_SOURCE="$PWD" -DBUILD_SHARED_LIBS=ON \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >/dev/null
cmake --build "$work/parent" --parallel "$(nproc)" >/dev/null
grep -q -- '-O3 .*scanning\.cpp' "$work/parent/compile_commands.json"
[[ ! -e $work/parent/detect_on_gpu ]]
ldd "$work/parent/detect" | grep -q liblagfast_cpu.so
"$work/parent/detect" | grep -x "class 5, score 0.88: 240 240 432 432"
