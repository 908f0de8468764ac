#!/usr/bin/env bash
# On x86-64: builds for aarch64, runs the engine's and the inference tests there under qemu-user,
# and checks that the results are this machine's, bit for bit, and that the inner loops use NEON.
#
# It needs Debian's g++-aarch64-linux-gnu and qemu-user, micromamba, CMake, and a python that has
# pybind11 and this checkout's lagfast.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
version=3.11

echo "== Python for aarch64"
micromamba create -q -y -p "$work/env" -c conda-forge --platform linux-aarch64 --no-pyc "python=$version" >/dev/null
python -m pip install -q --target "$work/site" --python-version $version --only-binary :all: \
  --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
  numpy imagesize msgspec pillow pyyaml rich shapely tifffile pytest hypothesis
# Python takes this script for itself, so the tests' child processes are emulated too.
arm_python=$work/env/bin/emulated-python
cat >"$arm_python" <<END
#!/bin/sh
PYTHONPATH="$work/site" exec qemu-aarch64 -L /usr/aarch64-linux-gnu -0 "$arm_python" "$work/env/bin/python$version" "\$@"
END
chmod +x "$arm_python"

echo "== Build"
cmake -S . -B "$work/build" -DCMAKE_BUILD_TYPE=Release -DLAGFAST_CUDA=OFF -DLAGFAST_WERROR=ON \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CXX_FLAGS=-Wno-psabi \
  -DPython_EXECUTABLE="$arm_python" -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" >/dev/null
cmake --build "$work/build" --parallel "$(nproc)" >/dev/null
tar -C python --exclude '*.so' --exclude __pycache__ -c lagfast | tar -C "$work/site" -x
cmake --install "$work/build" --prefix "$work/site" >/dev/null

echo "== Vector arithmetic in each file of inner loops"
for object in "$work"/build/cpp/CMakeFiles/lagfast_baseline.dir/cpu/*/*.o; do
  [[ $object != */scanning.cpp.o ]] || continue  # it only compares
  count=$(aarch64-linux-gnu-objdump -d "$object" | grep -cE 'f(mul|div)\s+v[0-9]+\.(4s|2d)')
  echo "$(basename "$object" .o): $count NEON multiplications and divisions"
done
scan=$work/build/cpp/CMakeFiles/lagfast_baseline.dir/cpu/leaves/scanning.cpp.o
for instruction in smax umax; do
  count=$(aarch64-linux-gnu-objdump -d "$scan" | grep -cE "$instruction\s+v[0-9]+\.16b")
  echo "the scan of bytes: $count of $instruction on 16 at once"
done

echo "== The same bits"
python scripts/fingerprint.py >"$work/x86-64.txt"
"$arm_python" scripts/fingerprint.py | tee "$work/aarch64.txt"
diff "$work/x86-64.txt" "$work/aarch64.txt"

echo "== Tests"
# qemu-user cannot fork a process that has threads.
"$arm_python" -m pytest -q -p no:cacheprovider tests/anchors tests/inference tests/base/test_runtime.py \
  -m "not real_data" -k "not forked"
