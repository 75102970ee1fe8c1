# Finds the newest cuDNN 9 on the machine, since a yardstick should be as strong as it can be.
#
# It is often the one that came with PyTorch, in Python's `nvidia` package. CUDNN_ROOT overrides
# the search.

# Python's copy, if it was made for this generation of CUDA.
function(find_python_cudnn result cuda_major)
  set(question "import importlib.metadata as m, sys
print(m.distribution('nvidia-cudnn-cu' + sys.argv[1]).locate_file('nvidia/cudnn'))")
  execute_process(COMMAND python3 -c "${question}" ${cuda_major} OUTPUT_VARIABLE folder
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

function(read_cudnn_version result include_dir)
  file(STRINGS "${include_dir}/cudnn_version.h" lines
       REGEX "^#define CUDNN_(MAJOR|MINOR|PATCHLEVEL) +[0-9]+")
  list(TRANSFORM lines REPLACE "^[^0-9]+([0-9]+).*" "\\1")
  list(JOIN lines "." version)
  set(${result} ${version} PARENT_SCOPE)
endfunction()

# Sets CUDNN_VERSION ("" if there is none), CUDNN_HEADERS, CUDNN_LIBRARY_FILE, and
# CUDNN_LIBRARY_PATH: the folders of the libraries that Python's copy loads as it runs.
function(find_newest_cudnn nvcc cuda_major oldest_card)
  set(too_new 10)
  if(oldest_card LESS 75)
    set(too_new 9.11)  # It dropped the V100.
  endif()

  find_python_cudnn(python_root ${cuda_major})
  file(REAL_PATH "${nvcc}" nvcc)
  cmake_path(GET nvcc PARENT_PATH toolkit)
  cmake_path(GET toolkit PARENT_PATH toolkit)
  set(roots ${CUDNN_ROOT} $ENV{CUDNN_ROOT})
  if(NOT roots)
    set(roots ${CMAKE_PREFIX_PATH} "${toolkit}" $ENV{CONDA_PREFIX} /usr/local /usr ${python_root})
  endif()

  set(newest "")
  foreach(root IN LISTS roots)
    unset(headers)
    unset(library)
    find_path(headers cudnn_version.h PATHS "${root}" NO_DEFAULT_PATH NO_CACHE
              PATH_SUFFIXES include include/${CMAKE_LIBRARY_ARCHITECTURE})
    find_file(library libcudnn.so.9 PATHS "${root}" NO_DEFAULT_PATH NO_CACHE
              PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE})
    if(NOT headers OR NOT library)
      continue()
    endif()
    read_cudnn_version(version "${headers}")
    if(version VERSION_GREATER "0${newest}" AND version VERSION_LESS too_new)
      set(newest ${version})
      set(folders)
      if(root STREQUAL python_root)
        cmake_path(GET root PARENT_PATH nvidia)
        file(GLOB folders "${nvidia}/cu${cuda_major}/lib" "${nvidia}/cublas/lib"
             "${nvidia}/cuda_nvrtc/lib")
        list(PREPEND folders "${root}/lib")
      endif()
      set(CUDNN_HEADERS "${headers}" PARENT_SCOPE)
      set(CUDNN_LIBRARY_FILE "${library}" PARENT_SCOPE)
      set(CUDNN_LIBRARY_PATH "${folders}" PARENT_SCOPE)
    endif()
  endforeach()
  set(CUDNN_VERSION "${newest}" PARENT_SCOPE)
endfunction()
