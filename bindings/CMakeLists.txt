# Most of a binding's compile time goes on pybind11 itself, so each target is compiled as one file.
add_library(lagfast_topics OBJECT anchors.cpp boxes.cpp)
set_target_properties(lagfast_topics PROPERTIES UNITY_BUILD ON)
target_link_libraries(lagfast_topics PUBLIC lagfast_search pybind11::module)

# A module is the shared topics and search, over one back end: "cpu" or "cuda".
function(add_engine_module name kind library destination)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  pybind11_add_module(${name} NO_EXTRAS ${here}/${kind}_module.cpp ${here}/${kind}_decoder.cpp)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
  target_link_libraries(${name} PRIVATE lagfast_topics lagfast_search ${library})
  install(TARGETS ${name} LIBRARY DESTINATION ${destination})
endfunction()

add_engine_module(_core cpu lagfast_cpu lagfast)
target_sources(_core PRIVATE description.cpp text.cpp merging.cpp photo.cpp)
