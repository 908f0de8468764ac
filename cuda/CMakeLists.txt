file(GLOB sources CONFIGURE_DEPENDS *.cu)
add_library(lagfast_cuda ${library_kind} ${sources})
target_link_libraries(lagfast_cuda PUBLIC lagfast_base PRIVATE CUDA::cudart_static)
target_include_directories(lagfast_cuda PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
set_target_properties(lagfast_cuda PROPERTIES EXPORT_NAME cuda SOVERSION ${abi_version})
add_library(lagfast::cuda ALIAS lagfast_cuda)
set(targets lagfast_cuda)

if(LAGFAST_PYTHON)
  # These define the same functions as the CPU's do, so they are no part of the C++ library.
  file(GLOB sources CONFIGURE_DEPENDS anchors/*.cu)
  add_library(lagfast_cuda_anchors STATIC ${sources})
  target_link_libraries(lagfast_cuda_anchors PUBLIC lagfast_cuda)
  list(APPEND targets lagfast_cuda_anchors)
  add_engine_module(_cuda cuda lagfast_cuda_anchors lagfast)
endif()

foreach(target ${targets})
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET ${CMAKE_CXX_VISIBILITY_PRESET})
  # Without fused multiply-adds, the GPU rounds exactly as the CPU does.
  target_compile_options(${target} PRIVATE --fmad=false $<$<CONFIG:>:-O3>
    "$<$<BOOL:${LAGFAST_WERROR}>:--Werror=all-warnings>"
    "$<$<NOT:$<BOOL:${MSVC}>>:-Xcompiler=-ffp-contract=off>")
endforeach()
