# Writes the commit of CHECKOUT to OUTPUT, with "-dirty" if a tracked file differs from it.
# A copy without git's history takes it from the environment variable CONVLADDER_COMMIT.
cmake_minimum_required(VERSION 3.24...3.31)

set(commit "$ENV{CONVLADDER_COMMIT}")
if(NOT commit AND EXISTS "${CHECKOUT}/.git")
  execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
                  WORKING_DIRECTORY "${CHECKOUT}" OUTPUT_VARIABLE commit
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "@commit@\n" @ONLY)
