# How g++ compiles a kernel for the emulator: plainly to run it, and instrumented to inspect it.
set(EMULATOR_FLAGS -O2 -fno-strict-aliasing -fno-extern-tls-init)
set(INSPECT_FLAGS -O0 -g1 -fsanitize=thread -fno-strict-aliasing -fno-extern-tls-init)
