# What both back ends share: the decoder's contract, and the threads.
add_library(lagfast_base ${library_kind}
  decoder/arrays.cpp
  decoder/description.cpp
  decoder/diagnosis.cpp
  decoder/heads.cpp
  decoder/levels.cpp
  decoder/plan.cpp
  decoder/rows.cpp
  support/arguments.cpp
  support/scratch.cpp
  support/threads.cpp)
configure_file(version.h.in ${PROJECT_BINARY_DIR}/include/lagfast/version.h)
target_include_directories(lagfast_base PUBLIC
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(lagfast_base PUBLIC Threads::Threads)
target_compile_features(lagfast_base PUBLIC cxx_std_17)
set_target_properties(lagfast_base PROPERTIES EXPORT_NAME base SOVERSION ${abi_version})

add_library(lagfast_cpu ${library_kind}
  cpu/decode.cpp
  cpu/detect.cpp
  cpu/iou.cpp
  cpu/library.cpp
  cpu/merging/merge.cpp
  cpu/merging/polygon.cpp
  cpu/photo/frame.cpp
  cpu/photo/letterbox.cpp
  cpu/photo/masks.cpp
  cpu/photo/results.cpp
  cpu/simd.cpp
  cpu/suppression/box_tree.cpp
  cpu/suppression/nms.cpp)
target_link_libraries(lagfast_cpu PUBLIC lagfast_base)
set_target_properties(lagfast_cpu PROPERTIES EXPORT_NAME lagfast SOVERSION ${abi_version})
add_library(lagfast::lagfast ALIAS lagfast_cpu)

if(LAGFAST_PYTHON)
  # The search calls the ops, and leaves them for a back end to define.
  add_library(lagfast_search OBJECT
    search/coverage.cpp
    search/gene_pool.cpp
    search/grid_match.cpp
    search/layer_cells.cpp
    search/ratio_kmeans.cpp
    search/search.cpp
    search/starts.cpp)
  target_link_libraries(lagfast_search PUBLIC lagfast_base)
  target_sources(lagfast_cpu PRIVATE cpu/evolve.cpp cpu/score.cpp cpu/summary.cpp
    support/text_rows.cpp)
endif()

function(add_simd_level level)
  add_library(lagfast_${level} OBJECT
    cpu/leaves/anchors.cpp cpu/leaves/decoding.cpp cpu/leaves/iou.cpp cpu/leaves/photo.cpp
    cpu/leaves/scanning.cpp cpu/leaves/scoring.cpp cpu/suppression/leaves.cpp)
  target_include_directories(lagfast_${level} PRIVATE . include)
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
