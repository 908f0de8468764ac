# What every back end shares. It calls the ops, and leaves them for a back end to define.
add_library(lagfast_search OBJECT
  search/coverage.cpp
  search/gene_pool.cpp
  search/layer_cells.cpp
  search/ratio_kmeans.cpp
  search/search.cpp
  search/starts.cpp
  support/threads.cpp)
target_include_directories(lagfast_search PUBLIC .)
target_link_libraries(lagfast_search PUBLIC Threads::Threads)

add_library(lagfast_cpu STATIC
  cpu/box_tree.cpp
  cpu/decode.cpp
  cpu/detect.cpp
  cpu/evolve.cpp
  cpu/iou.cpp
  cpu/merge.cpp
  cpu/nms.cpp
  cpu/score.cpp
  cpu/simd.cpp
  cpu/summary.cpp)
target_include_directories(lagfast_cpu PUBLIC .)

function(add_simd_level level)
  add_library(lagfast_${level} OBJECT
    cpu/leaves/anchors.cpp cpu/leaves/decoding.cpp cpu/leaves/iou.cpp
    cpu/leaves/scoring.cpp cpu/leaves/suppression.cpp)
  target_include_directories(lagfast_${level} PRIVATE .)
  target_compile_definitions(lagfast_${level} PRIVATE LAGFAST_SIMD_LEVEL=${level})
  target_compile_options(lagfast_${level} PRIVATE ${ARGN})
  target_sources(lagfast_cpu PRIVATE $<TARGET_OBJECTS:lagfast_${level}>)
endfunction()

add_simd_level(baseline)

# Ask the compiler, since the host's processor is not the target's when cross-compiling.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !defined(_M_X64) || defined(_M_ARM64EC)
  #error
  #endif
  int main() {}" LAGFAST_X86)
if(LAGFAST_X86)
  target_compile_definitions(lagfast_cpu PRIVATE LAGFAST_X86)
  if(MSVC)
    add_simd_level(avx2 /arch:AVX2)
    add_simd_level(avx512 /arch:AVX512)
  else()
    add_simd_level(avx2 -mavx2)
    add_simd_level(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
  endif()
endif()
