#!/usr/bin/env bash
# On x86-64 Linux: builds for Windows with mingw-w64, runs the tests under wine, and checks that the
# results are this machine's, bit for bit.
#
#     scripts/check_windows.sh          the C++ library
#     scripts/check_windows.sh python   and then the Python package, in Python for Windows
#
# It needs Debian's g++-mingw-w64-x86-64-posix, wine and wine64, and CMake. The Python package also
# needs micromamba, and a python that has pybind11 and this checkout's lagfast.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
export WINEPREFIX=$work/wine WINEDEBUG=-all
trap 'wineserver -k || true; rm -rf "$work"' EXIT

windows=(-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix
  -DCMAKE_EXE_LINKER_FLAGS=-static -DCMAKE_MODULE_LINKER_FLAGS=-static -DCMAKE_CROSSCOMPILING_EMULATOR=wine)

build() {
  cmake -S . -B "$work/$1" -DLAGFAST_CUDA=OFF -DLAGFAST_WERROR=ON "${@:2}" >/dev/null
  cmake --build "$work/$1" --parallel "$(nproc)" >"$work/log" || { cat "$work/log" && false; }
}

# Under wine, Python starts only if its output goes to a pipe.
in_wine() { wine "$@" </dev/null 2>&1 | tr -d '\r'; }

echo "== The C++ library and its tests"
build linux -DLAGFAST_PYTHON=OFF -DLAGFAST_CPP_TESTS=ON
build windows -DLAGFAST_PYTHON=OFF -DLAGFAST_CPP_TESTS=ON "${windows[@]}"
ctest --test-dir "$work/windows" --output-on-failure

echo "== The same bits, at each SIMD level"
"$work/linux/tests/cpp/fingerprint" >"$work/linux.txt"
in_wine "$work/windows/tests/cpp/fingerprint.exe" | tee "$work/windows.txt"
diff "$work/linux.txt" "$work/windows.txt"
[[ ${1:-} == python ]] || exit 0

echo "== Python for Windows"
version=3.11
micromamba create -q -y -p "$work/env" -c conda-forge --platform win-64 --no-pyc "python=$version" >/dev/null
python -m pip install -q --target "$work/site" --python-version $version --only-binary :all: --platform win_amd64 \
  numpy imagesize msgspec pillow pyyaml rich shapely tifffile pytest hypothesis matplotlib colorama
build module "${windows[@]}" -DPython_EXECUTABLE="$(command -v python)" -DPython_INCLUDE_DIR="$work/env/include" \
  -DPython_LIBRARY="$work/env/libs/python${version/./}.lib" -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" \
  -DPYBIND11_USE_CROSSCOMPILING=ON -DPYTHON_MODULE_EXTENSION=.pyd -DPYTHON_IS_DEBUG=OFF -DPYTHON_MODULE_DEBUG_POSTFIX=
tar -C python --exclude '*.so' --exclude __pycache__ -c lagfast | tar -C "$work/site" -x
cp "$work/module/bindings/_core.pyd" "$work/site/lagfast"

echo "== The same bits, from Python"
python scripts/fingerprint.py >"$work/linux.txt"
# wine's own C runtime lacks functions that NumPy needs.
# Without wine's desktop and debugger, a crash fails its test and does not wait in a dialog.
export PYTHONPATH=Z:$work/site WINEDLLOVERRIDES="ucrtbase=n,b;explorer.exe,winedbg.exe=d"
in_wine "$work/env/python.exe" scripts/fingerprint.py | tee "$work/windows.txt"
diff "$work/linux.txt" "$work/windows.txt"

echo "== The Python tests"
in_wine "$work/env/python.exe" -m pytest -q -p no:cacheprovider -m "not real_data and not slow" --tb=short
