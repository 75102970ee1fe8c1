# The libraries. Sets HAS_EMULATOR, HAS_CUDNN and HAS_CUTLASS for the optional ones.

find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

set(HAS_EMULATOR OFF)
if(CONVLADDER_EMULATOR)
  # Linked statically where possible, so that the build also runs on a machine without Boost.
  set(Boost_USE_STATIC_LIBS ON)
  find_package(Boost CONFIG QUIET COMPONENTS context)
  if(NOT TARGET Boost::context)
    set(Boost_USE_STATIC_LIBS OFF)
    find_package(Boost CONFIG QUIET COMPONENTS context)
  endif()
  if(TARGET Boost::context)
    set(HAS_EMULATOR ON)
  else()
    message(STATUS "No Boost.Context: building without the emulator")
  endif()
endif()

set(HAS_CUDNN OFF)
if(HAS_CUDA)
  find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
  if(CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
    set(HAS_CUDNN ON)
  endif()
endif()

# Submissions that use CuTe compile wherever the headers are, even with the option off.
find_path(CUTLASS_INCLUDE_DIR cute/tensor.hpp HINTS ENV CUTLASS_ROOT PATH_SUFFIXES include)
set(HAS_CUTLASS ${CONVLADDER_CUTLASS})
if(HAS_CUTLASS AND NOT (HAS_CUDA AND CUTLASS_INCLUDE_DIR))
  message(FATAL_ERROR "CONVLADDER_CUTLASS needs a CUDA toolkit and CUTLASS's headers. "
                      "Run ./ladder setup --cutlass, or set CUTLASS_INCLUDE_DIR.")
endif()
