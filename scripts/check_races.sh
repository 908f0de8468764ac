#!/usr/bin/env bash
# Looks for races in every CUDA kernel, with no GPU: it runs them under emulation and
# ThreadSanitizer. Then it plants faults in copies of the kernels, which must be found.
# It needs GCC 12 or later.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r cuda "$work"
cd "$work" && root=$OLDPWD
mkdir lagfast && touch lagfast/version.h

export CXX=${CXX:-g++} TSAN_OPTIONS="halt_on_error=1 exitcode=66 history_size=1"
export flags="-std=c++17 -O1 -g1 -fno-pie -fno-strict-aliasing -DLAGFAST_RACES -I. -Icuda"
flags+=" -I$root/cpp -I$root/cpp/include -I$root/tests/emulation -I$root/tests/emulation/include"
# Only the kernels are watched. Their threads share a stack of calls, so none is recorded.
watched="-fsanitize=thread --param=tsan-instrument-func-entry-exit=0"

# compile OPTIONS FILE...
compile() {
  printf '%s\0' "${@:2}" | OPTIONS=$1 xargs -0 -P "$(nproc)" -n 1 \
    sh -c '$CXX $flags $OPTIONS -x c++ -c "$0" -o "$(basename "$0").o"'
}
link() { "$CXX" -no-pie -fsanitize=thread -pthread ./*.cpp.o ./*.cu.o -o races; }
# GCC's sanitizer cannot start if the kernel has spread the address space too widely.
run() { setarch "$(uname -m)" -R ./races "$1"; }

compile "$watched" cuda/*.cu cuda/anchors/*.cu
compile "" "$root"/cpp/decoder/*.cpp "$root"/cpp/support/{arguments,scratch,threads}.cpp \
  "$root"/tests/emulation/*.cpp "$root/tests/cpp/races.cpp"
link
run within >launched &
run between >/dev/null
wait $!

sort -u launched | addr2line -Cf -e races >names
kernels=$(cat cuda/*.cu* cuda/anchors/* | tr '\n' ' ' | grep -oP '__global__ void (__launch_bounds__\([^)]+\))?\s*\K\w+')
for kernel in $kernels; do
  [[ $kernel == do_nothing ]] || grep -qw "$kernel" names || { echo "$kernel did not run" && false; }
done
echo "no race in $(($(wc -w <<<"$kernels") - 1)) kernels"

# plant WHAT CHECK FILE EDIT
plant() {
  local file=cuda/$3 object status=0
  object=$(basename "$3").o
  cp "$object" sound
  sed -i -z "$4" "$file"
  compile "$watched" "$file"
  link
  run "$2" >/dev/null 2>report || status=$?
  ((status == 66)) && grep -q "data race" report || { echo "missed $1" && false; }
  echo "found $1"
  mv sound "$object" && cp "$root/$file" "$file"
}
plant "a missing barrier" within decode.cu 's/__syncthreads();//2'
plant "a missing atomic within a block" within blocks.cu 's/atomicAdd(&round.count, 1)/round.count++/'
plant "a missing atomic between blocks" between anchors/evolve.cu \
  's/atomicAdd(&brood.sums\[warp_index()\], sum)/brood.sums[warp_index()] += sum/'
