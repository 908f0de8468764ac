#!/usr/bin/env bash
# On x86-64 Linux: builds the C++ library for Windows with mingw-w64, runs its tests under wine, and
# checks that the results are this machine's, bit for bit, at each SIMD level.
#
# It needs Debian's g++-mingw-w64-x86-64-posix, wine and wine64, and CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
export WINEPREFIX=$work/wine WINEDEBUG=-all
trap 'wineserver -k || true; rm -rf "$work"' EXIT

build() {
  cmake -S . -B "$work/$1" -DLAGFAST_PYTHON=OFF -DLAGFAST_CUDA=OFF -DLAGFAST_CPP_TESTS=ON \
    -DLAGFAST_WERROR=ON "${@:2}" >/dev/null
  cmake --build "$work/$1" --parallel "$(nproc)" >"$work/log" || { cat "$work/log"; return 1; }
}

echo "== Build"
build linux
build windows -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix \
  -DCMAKE_EXE_LINKER_FLAGS=-static -DCMAKE_CROSSCOMPILING_EMULATOR=wine

echo "== Tests"
ctest --test-dir "$work/windows" --output-on-failure

echo "== The same bits"
"$work/linux/tests/cpp/fingerprint" >"$work/linux.txt"
wine "$work/windows/tests/cpp/fingerprint.exe" | tr -d '\r' | tee "$work/windows.txt"
diff "$work/linux.txt" "$work/windows.txt"
echo "== Passed"
