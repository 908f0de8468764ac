add_library(lagfast_topics OBJECT anchors.cpp detection.cpp)
target_link_libraries(lagfast_topics PUBLIC lagfast_search pybind11::module)

# A module is the shared topics and search, over one back end.
function(add_engine_module name source back_end destination)
  pybind11_add_module(${name} NO_EXTRAS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${source})
  target_link_libraries(${name} PRIVATE lagfast_topics lagfast_search ${back_end})
  install(TARGETS ${name} LIBRARY DESTINATION ${destination})
endfunction()

add_engine_module(_core cpu_module.cpp lagfast_cpu lagfast)
target_sources(_core PRIVATE structs.cpp)
