cmake_minimum_required(VERSION 3.24)
project(lagfast LANGUAGES CXX)

set(LAGFAST_CUDA AUTO CACHE STRING "Build the CUDA module: AUTO, ON or OFF")
option(LAGFAST_EMULATE_CUDA "For tests, also build the CUDA kernels to run on the CPU" OFF)
option(LAGFAST_WERROR "Treat compiler warnings as errors" OFF)
option(LAGFAST_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The CPU and CUDA modules define the same functions, and must not see each other's.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_package(Threads REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# Results are the same bits everywhere only if no compiler fuses or reorders arithmetic.
if(MSVC)
  set(cxx_flags /W3 /fp:precise $<$<BOOL:${LAGFAST_WERROR}>:/WX>)
else()
  set(cxx_flags -Wall -Wextra -Wshadow -ffp-contract=off -fno-trapping-math -fno-math-errno
                $<$<BOOL:${LAGFAST_WERROR}>:-Werror>)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  list(APPEND cxx_flags -Wno-bitwise-instead-of-logical)  # `&` keeps branches out of vector loops
endif()
if(LAGFAST_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  list(APPEND cxx_flags ${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>")

add_subdirectory(cpp)
add_subdirectory(bindings)

string(TOUPPER "${LAGFAST_CUDA}" cuda_wish)
if(NOT cuda_wish MATCHES "^(AUTO|ON|OFF)$")
  message(FATAL_ERROR "LAGFAST_CUDA must be AUTO, ON or OFF, not '${LAGFAST_CUDA}'")
endif()
if(NOT cuda_wish STREQUAL "OFF")
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit QUIET)
  endif()
  if(CMAKE_CUDA_COMPILER AND NOT CUDAToolkit_VERSION MATCHES "^([0-9]|1[01])\\.")
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      # Code for sm_80 also runs on sm_86 and sm_89, but not on Jetson Orin, which is sm_87.
      # The PTX of sm_90 serves later GPUs.
      set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 87-real 90)
    endif()
    enable_language(CUDA)
    add_subdirectory(cuda)
  elseif(cuda_wish STREQUAL "ON")
    message(FATAL_ERROR "LAGFAST_CUDA=ON needs a working nvcc, 12 or later, on PATH or in CUDACXX")
  else()
    message(STATUS "Found no working nvcc 12 or later: building for the CPU only")
  endif()
endif()

if(LAGFAST_EMULATE_CUDA)
  add_subdirectory(tests/emulation)
endif()
