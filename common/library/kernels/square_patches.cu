// The step's own file, under a name that lets it share a program with the others.
#define STEP_FILE "../../../steps/detours/square_patches/conv.cu"
#define describe_step describe_square_patches
#include "library/kernels/both_endings.cuh"
