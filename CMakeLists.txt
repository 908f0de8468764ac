cmake_minimum_required(VERSION 3.24)
project(lagfast LANGUAGES CXX)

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
if(LAGFAST_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  list(APPEND cxx_flags ${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>")

add_subdirectory(cpp)
add_subdirectory(bindings)
