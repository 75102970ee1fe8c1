# How g++ builds the emulator, and a kernel for it: plainly to run it, instrumented to inspect it.

set(EMULATOR_RUNTIME_FLAGS -fno-strict-aliasing)

# Given DWARF 5, addr2line 2.40 names the wrong file for some lines.
set(kernel_flags -gdwarf-4 -g1 -fno-strict-aliasing -fwrapv -fno-optimize-sibling-calls
    -Wno-unknown-pragmas -Wno-attributes -Wno-psabi)
set(EMULATOR_FLAGS ${kernel_flags} -O2)

# The emulator supplies the sanitizer's hooks itself, so these flags must never reach the linker.
set(INSPECT_FLAGS ${kernel_flags} -Og -fno-reorder-blocks -fsanitize=thread
    -fsanitize-coverage=trace-pc --param=tsan-instrument-func-entry-exit=0
    -fno-builtin-memcpy -fno-builtin-memset -U_FORTIFY_SOURCE -Wno-tsan -fdata-sections)
# Sorting keeps small thread-local flags out of the gap behind a __shared__ array, where they would
# hide an overrun.
set(INSPECT_LINK_FLAGS -Wl,--wrap=memcpy,--wrap=memset,--sort-section=alignment)
