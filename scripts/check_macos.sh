#!/usr/bin/env bash
# On any system: compiles the library and the bindings for Apple silicon. It links and runs nothing.
#
# It needs a python that has ziglang and pybind11.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# That system's own pyconfig.h is not at hand, and the bindings use nothing in which it differs.
read -ra includes <<<"$(python -m pybind11 --includes)"
cp "$(echo '#include <pyconfig.h>' | c++ "${includes[@]}" -M -x c++ - | grep -o '[^ ]*pyconfig\.h' | tail -1)" "$work"
cp -r "${includes[0]#-I}" "$work/python" && mv "$work/pyconfig.h" "$work/python"
mkdir "$work/lagfast" && touch "$work/lagfast/version.h"

find cpp bindings -name '*.cpp' | xargs -P "$(nproc)" -I FILE \
  python -m ziglang c++ -target aarch64-macos.11.0 -std=c++17 -O1 -ffp-contract=off -Wall -Wextra -Werror \
  -Wno-bitwise-instead-of-logical -Wno-nullability-completeness -DLAGFAST_SIMD_LEVEL=baseline \
  -Icpp -Icpp/include -Icuda -I"$work" -isystem "$work/python" -isystem "${includes[-1]#-I}" -c FILE -o "$work/object.o"
echo "$(find cpp bindings -name '*.cpp' | wc -l) files compile for aarch64-macos"
