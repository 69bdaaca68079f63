/* What the companions of the compilers' own instrumentation need of the link. */
#ifndef HONE_ABI_EXACT_H
#define HONE_ABI_EXACT_H

enum { EXACT_OLDEST_CLANG = 14, EXACT_OLDEST_GCC = 11, EXACT_NEWEST_GCC = 16 };

/* For --wrap. */
#define LLVM_WRAPPED                                                                               \
    "__llvm_profile_initialize", "__llvm_profile_instrument_target",                               \
        "__llvm_profile_instrument_memop", "__llvm_profile_write_file", "__llvm_profile_dump",     \
        "__llvm_profile_reset_counters", "__llvm_profile_set_filename",                            \
        "__llvm_profile_set_file_object"
#define GCC_WRAPPED                                                                                \
    "__gcov_init", "__gcov_topn_values_profiler", "__gcov_topn_values_profiler_atomic",            \
        "__gcov_indirect_call_profiler_v4", "__gcov_indirect_call_profiler_v4_atomic",             \
        "__gcov_dump", "__gcov_reset"

/* These go side by side, in this order. GCC names the second so under -fdata-sections. */
#define GCC_FIRST_SECTION ".bss.hone_first"
#define GCC_COUNTER_SECTIONS ".bss.__gcov[0-9].*"
#define GCC_LAST_SECTION ".bss.hone_last"

#endif
