// Lets a host function use the widest vectors of the CPU that it finds itself on.
#pragma once

// The compiler makes a copy of the function per instruction set, and the loader picks one. Unlike
// -march=native, this survives being built on a login node and run on another.
#if defined(__x86_64__) && !defined(__clang__)
#define WIDEST_SIMD __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST_SIMD
#endif
