# Chooses the GPU architectures. CMake's own "native" fails with no GPU, and gives 90 for a Hopper
# card, whose wgmma instructions exist only in 90a.

set(OLDEST_ARCHITECTURE 70)  # The first with tensor cores.
set(DEFAULT_ARCHITECTURES 70 75 80 90 120)

function(list_installed_cards result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE answer RESULT_VARIABLE status ERROR_QUIET TIMEOUT 30)
  set(cards)
  if(status EQUAL 0)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" cards "${answer}")
    list(TRANSFORM cards REPLACE "\\." "")
  endif()
  set(${result} ${cards} PARENT_SCOPE)
endfunction()

function(require_architecture architecture known release)
  if(NOT architecture MATCHES "^([0-9]+)[af]?(-real|-virtual)?$")
    message(FATAL_ERROR "'${architecture}' is not a GPU architecture. Write it as 70, 80 or 90a.")
  endif()
  set(number ${CMAKE_MATCH_1})
  if(number LESS OLDEST_ARCHITECTURE)
    message(FATAL_ERROR "sm_${number} is older than the V100 (sm_70), where the steps start. "
                        "Configure with -DCONVLADDER_CUDA=OFF to use the emulator.")
  elseif(number LESS 75 AND NOT number IN_LIST known)
    message(FATAL_ERROR "CUDA ${release} cannot compile for sm_${number}. That needs CUDA 12, "
                        "which `./ladder setup --arch ${number}` installs.")
  elseif(NOT number IN_LIST known)
    list(JOIN known " " names)
    message(FATAL_ERROR "CUDA ${release} cannot compile for sm_${number}. It knows: ${names}.")
  endif()
endfunction()

function(choose_architectures result nvcc release asked)
  execute_process(COMMAND "${nvcc}" --list-gpu-arch OUTPUT_VARIABLE listing)
  string(REGEX MATCHALL "[0-9]+" known "${listing}")

  set(chosen ${asked})
  set(lead "Compiling for")
  if(NOT asked OR asked STREQUAL "native")
    list_installed_cards(chosen)
    set(lead "Compiling for this machine's GPU")
  endif()
  if(NOT chosen)
    foreach(number IN LISTS DEFAULT_ARCHITECTURES)
      if(number IN_LIST known)
        list(APPEND chosen ${number})
      endif()
    endforeach()
    set(lead "No GPU found, so compiling for the default list")
  endif()

  foreach(architecture IN LISTS chosen)
    require_architecture(${architecture} "${known}" ${release})
  endforeach()
  list(TRANSFORM chosen REPLACE "^90$" "90a")
  list(REMOVE_DUPLICATES chosen)
  list(SORT chosen COMPARE NATURAL)
  list(JOIN chosen " " names)
  message(STATUS "${lead}: ${names}")
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()
