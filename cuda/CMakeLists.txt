file(GLOB sources CONFIGURE_DEPENDS *.cu)
add_library(lagfast_cuda STATIC ${sources})
target_include_directories(lagfast_cuda PUBLIC . ../cpp)
set_target_properties(lagfast_cuda PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)

# Without fused multiply-adds, the GPU rounds exactly as the CPU does.
target_compile_options(lagfast_cuda PRIVATE --fmad=false
  "$<$<BOOL:${LAGFAST_WERROR}>:--Werror=all-warnings>"
  "$<$<NOT:$<BOOL:${MSVC}>>:-Xcompiler=-ffp-contract=off>")

add_engine_module(_cuda cuda_module.cpp lagfast_cuda lagfast)
