# The real kernels and launch code, compiled as C++ against the stand-in headers in include/.
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cuda/*.cu)
foreach(kernel ${kernels})
  cmake_path(GET kernel STEM stem)
  file(CONFIGURE OUTPUT ${stem}.cpp CONTENT "#include \"${kernel}\"\n")
  list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp)
endforeach()

add_library(lagfast_emulated STATIC ${sources} scheduler.cpp)
target_include_directories(lagfast_emulated
  PRIVATE include PUBLIC ${PROJECT_SOURCE_DIR}/cuda ${PROJECT_SOURCE_DIR}/cpp)
target_compile_options(lagfast_emulated PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing)

add_engine_module(emulated_cuda cuda_module.cpp lagfast_emulated lagfast/_emulated)
set_target_properties(emulated_cuda PROPERTIES OUTPUT_NAME _cuda)
