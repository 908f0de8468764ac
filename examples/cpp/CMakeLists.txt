# A project of its own, which uses the installed package or a clone. docs/cpp.md has the commands.
cmake_minimum_required(VERSION 3.24)
project(lagfast_example LANGUAGES CXX)

if(LAGFAST_SOURCE)
  include(FetchContent)
  FetchContent_Declare(lagfast SOURCE_DIR ${LAGFAST_SOURCE})
  FetchContent_MakeAvailable(lagfast)
else()
  find_package(lagfast REQUIRED)
endif()

add_executable(detect detect.cpp)
target_link_libraries(detect PRIVATE lagfast::lagfast)

if(TARGET lagfast::cuda)
  find_package(CUDAToolkit REQUIRED)
  add_executable(detect_on_gpu detect_on_gpu.cpp)
  target_link_libraries(detect_on_gpu PRIVATE lagfast::lagfast lagfast::cuda CUDA::cudart_static)
endif()
