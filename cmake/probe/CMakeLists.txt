# Tells ./ladder which libraries the real build would not find, one to a line in missing.txt.
cmake_minimum_required(VERSION 3.24...3.31)
project(probe LANGUAGES CXX)

include(../libraries.cmake)
if(NVCC)
  include(../cudnn.cmake)
  find_newest_cudnn("${NVCC}" ${CUDA_MAJOR} ${OLDEST_CARD})
  if(NOT CUDNN_VERSION)
    list(APPEND MISSING_LIBRARIES libcudnn-dev)
  endif()
endif()

list(JOIN MISSING_LIBRARIES "\n" lines)
file(WRITE "${PROJECT_BINARY_DIR}/missing.txt" "${lines}\n")
