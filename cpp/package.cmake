# Installs the C++ library, for `find_package(lagfast)`.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lagfast)

install(DIRECTORY cpp/include/ ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE)
install(TARGETS lagfast_base lagfast_cpu EXPORT lagfastTargets)
install(EXPORT lagfastTargets NAMESPACE lagfast:: DESTINATION ${package_folder})
set(has_cuda FALSE)
if(TARGET lagfast_cuda)
  set(has_cuda TRUE)
  install(TARGETS lagfast_cuda EXPORT lagfastCudaTargets)
  install(EXPORT lagfastCudaTargets NAMESPACE lagfast:: DESTINATION ${package_folder})
endif()

configure_package_config_file(cpp/lagfastConfig.cmake.in lagfastConfig.cmake
  INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(lagfastConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lagfastConfig.cmake ${PROJECT_BINARY_DIR}/lagfastConfigVersion.cmake
  DESTINATION ${package_folder})
