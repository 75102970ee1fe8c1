# The library, as libconvladder_conv2d.so for the GPU and libconvladder_conv2d_emulated.so. Sets
# LIBRARY_<backend> to its target, and builds the binding if that is asked for.

set(library_folder "${PROJECT_SOURCE_DIR}/common/library")
set(LIBRARY_gpu convladder_conv2d)
set(LIBRARY_emulator convladder_conv2d_emulated)

function(hide_symbols target)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden
                        CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

function(add_shared_library target)
  add_library(${target} SHARED ${ARGN})
  hide_symbols(${target})
  target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL
                      LINKER:-Bsymbolic-functions)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX LINK_DEPENDS_NO_SHARED ON)
  set_property(GLOBAL APPEND PROPERTY LIBRARY_TARGETS ${target})
  set_property(GLOBAL APPEND PROPERTY PLANNED_FILES "${MODULE_DIR}/lib${target}.so")
  add_dependencies(product ${target})
endfunction()

add_library(library_host OBJECT "${library_folder}/conv2d.cpp" "${library_folder}/entry.cpp"
            "${library_folder}/plan.cpp")
hide_symbols(library_host)
optimize_lightly(library_host -O1)
target_link_libraries(library_host PRIVATE convladder_headers)
target_include_directories(library_host SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

foreach(backend IN LISTS KERNEL_BACKENDS)
  add_shared_library(${LIBRARY_${backend}} $<TARGET_OBJECTS:library_host>)
endforeach()
target_link_libraries(${LIBRARY_emulator} PRIVATE convladder_emulator)
if(HAS_CUDA)
  target_link_libraries(${LIBRARY_gpu} PRIVATE CUDA::cudart_static)
endif()

# Compiles the files for these architectures: once, where the GPU's include the emulator's.
function(add_library_kernels name for_gpu for_emulator)
  list(TRANSFORM ARGN REPLACE ".+" "${library_folder}/\\0.cu" OUTPUT_VARIABLE sources)
  set(lacking ${for_emulator})
  list(REMOVE_ITEM lacking ${for_gpu})
  foreach(backend IN LISTS KERNEL_BACKENDS)
    if(lacking OR NOT TARGET library_${name}_gpu)
      set(objects library_${name}_${backend})
      add_library(${objects} OBJECT ${sources})
      hide_symbols(${objects})
      target_link_libraries(${objects} PRIVATE convladder_headers)
      set_target_properties(${objects} PROPERTIES CUDA_ARCHITECTURES "${for_${backend}}")
    endif()
    target_sources(${LIBRARY_${backend}} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
  target_compile_options(${objects} PRIVATE ${EMULATOR_FLAGS})  # The emulator comes last.
endfunction()

# No kernel is compiled for a card that cannot run it.
set(from_ampere ${CMAKE_CUDA_ARCHITECTURES})
list(FILTER from_ampere EXCLUDE REGEX "^7")
if(NOT from_ampere)
  set(from_ampere 90a)
endif()
add_library_kernels(any "${CMAKE_CUDA_ARCHITECTURES}" 90a repack kernels/03_tiling kernels/07_dp4a)
# Step 08 asks which card it is compiled for.
add_library_kernels(wmma "${CMAKE_CUDA_ARCHITECTURES}" "75;80;90a" kernels/08_wmma)
add_library_kernels(ampere "${from_ampere}" 90a kernels/09_mma_ptx kernels/few_channels)
add_library_kernels(hopper 90a 90a kernels/10_wgmma_tma kernels/11_halo_reuse
                    kernels/12_winograd_1d kernels/split_k kernels/square_patches)

if(CONVLADDER_FFI)
  set(CONVLADDER_FFI_PYTHON python3 CACHE STRING "The Python that has apache-tvm-ffi")
  foreach(part includedir dlpack-includedir libfiles)
    execute_process(COMMAND "${CONVLADDER_FFI_PYTHON}" -m tvm_ffi.config --${part}
                    OUTPUT_VARIABLE ffi_${part} OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(NOT ffi_${part})
      message(FATAL_ERROR "CONVLADDER_FFI needs apache-tvm-ffi, which ${CONVLADDER_FFI_PYTHON} "
                          "lacks. Run ./ladder setup --ffi, or set CONVLADDER_FFI_PYTHON.")
    endif()
  endforeach()
  add_shared_library(convladder_ffi "${library_folder}/ffi.cpp")
  optimize_lightly(convladder_ffi -O1)
  target_include_directories(convladder_ffi SYSTEM PRIVATE "${ffi_includedir}"
                             "${ffi_dlpack-includedir}")
  target_link_libraries(convladder_ffi PRIVATE convladder_headers "${ffi_libfiles}"
                        ${CMAKE_DL_LIBS})
  target_compile_definitions(convladder_ffi PRIVATE CONVLADDER_HAS_CUDA=$<BOOL:${HAS_CUDA}>)
  foreach(backend IN LISTS KERNEL_BACKENDS)
    add_dependencies(convladder_ffi ${LIBRARY_${backend}})
  endforeach()
endif()
