#!/usr/bin/env bash
# Builds a CPU wheel for x86-64 Linux with glibc 2.28 or later, and tries it where there is no compiler.
#
#     scripts/build_wheel.sh [FOLDER]
#
# It needs micromamba. The wheel is for the python3 on PATH.
set -euo pipefail
out=$(realpath -m "${1:-dist}")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

micromamba create -q -y -p "$work/compiler" -c conda-forge gxx_linux-64 sysroot_linux-64=2.28 >/dev/null
python3 -m venv "$work/tools"
"$work/tools/bin/pip" install -q build auditwheel patchelf

# That compiler's libstdc++ is newer than old systems have, so the module gets a private copy.
CXX="$work/compiler/bin/x86_64-conda-linux-gnu-g++" LDFLAGS="-static-libstdc++ -Wl,--exclude-libs,ALL" \
  "$work/tools/bin/python" -m build -C cmake.define.LAGFAST_CUDA=OFF --outdir "$work/built" >/dev/null
PATH="$work/tools/bin:$PATH" auditwheel repair --plat manylinux_2_28_x86_64 -w "$work/wheel" "$work"/built/*.whl

python3 -m venv "$work/user"
PATH="$work/user/bin" pip install -q --only-binary :all: "$work"/wheel/*.whl
PATH="$work/user/bin" lagfast anchors examples/synthetic_aerial.csv --img-size 640
mkdir -p "$out"
cp -v "$work"/wheel/*.whl "$out"
