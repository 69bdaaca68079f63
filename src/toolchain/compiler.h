/* Which compiler a program is, and what its installation can do. */
#ifndef HONE_TOOLCHAIN_COMPILER_H
#define HONE_TOOLCHAIN_COMPILER_H

#include "base/text.h"

enum { OLDEST_CLANG = 14, NEWEST_CLANG = 22, OLDEST_GCC = 11, NEWEST_GCC = 16 };
enum { LLVM_FIRST_WITH_HASH_TRACE = 16 };

typedef enum { COMPILER_OTHER, COMPILER_CLANG, COMPILER_GCC, COMPILER_RUST } CompilerFamily;

typedef struct {
    const char *program;
    CompilerFamily family;
    int major, minor, patch;
    bool targets_x86_64; /* on Linux, unless its flags say otherwise */
    bool targets_linux;
    int llvm; /* the release inside rustc */
} Compiler;

typedef enum {
    LTO_NONE,
    LTO_DEFAULT_LINKER,
    LTO_LLD, /* only in a project that chooses lld */
} LtoRoute;

/* Asks the program for its macros or version; one that does not answer is COMPILER_OTHER. `scratch`
 * is a folder for trial files. `cache`, which may be NULL, is one that keeps answers between
 * builds. */
bool compiler_identify(Arena *arena, const char *program, const char *scratch, const char *cache,
                       Compiler *compiler, Error *error);
bool compiler_supported(const Compiler *compiler);
/* "clang 19.1.7" */
const char *compiler_label(Arena *arena, const Compiler *compiler);

/* Whether a small program builds with these flags, and the tools then print `wanted`. `scratch`
 * keeps the answer for the next who asks. */
bool compiler_passes_trial(Arena *arena, const Compiler *compiler, const Words *flags,
                           const char *wanted, const char *scratch);
/* What a command prints, or NULL if it fails. `scratch` keeps the answer for the next who asks. */
const char *compiler_ask(Arena *arena, const Words *argv, const char *scratch);
/* Where the library would be that instrumented code needs. `setup` is as in an Invocation. */
const char *compiler_runtime_path(Arena *arena, const Compiler *compiler, const Words *setup,
                                  const char *scratch);
/* Likewise for a library that the compiler finds by itself. */
const char *compiler_library_path(Arena *arena, const Compiler *compiler, const Words *setup,
                                  const char *name, const char *scratch);
/* These try a link, since only that shows whether the parts fit together. */
bool compiler_has_runtime(Arena *arena, const Compiler *compiler, const char *scratch);
LtoRoute compiler_lto_route(Arena *arena, const Compiler *compiler, const char *scratch);

const char *compiler_lto_flag(const Compiler *compiler);
/* The Debian packages that supply each. */
const char *compiler_runtime_package(Arena *arena, const Compiler *compiler);
const char *compiler_lto_package(Arena *arena, const Compiler *compiler);

#endif
