/* What one command line asks of GCC, Clang or a linker. */
#ifndef HONE_TOOLCHAIN_INVOCATION_H
#define HONE_TOOLCHAIN_INVOCATION_H

#include "base/text.h"

typedef enum {
    ACTION_QUERY, /* makes no code: --version, -E and the like */
    ACTION_PROBE, /* a build system trying the compiler out */
    ACTION_COMPILE,
    ACTION_LINK, /* perhaps after compiling */
} Action;

/* A file that a link may take code from, and the `count` arguments from `index` on that name it. */
typedef struct {
    const char *path;
    size_t index, count;
    const char *piece; /* what names it within -Wl or after -Xlinker; NULL elsewhere */
    bool replaceable;  /* a path could stand there */
} LinkInput;

typedef struct {
    Action action;
    Words arguments;                  /* with response files expanded */
    Words sources;                    /* in C, C++ or Objective-C, as spelled */
    bool precompiles;                 /* it compiles a header */
    Words outputs;                    /* absolute */
    Words link_inputs;                /* objects and archives, absolute */
    ARRAY(LinkInput) possible_inputs; /* those, and files with any other name */
    Words flags;                      /* those that shape the code */
    Words profile_flags;              /* the project's own, which would clash with Hone's */
    const char *output_name;          /* the first output, as spelled; may be NULL */
    const char *optimization;
    const char *gcc_wrapper;     /* the argument of -wrapper, or NULL */
    const char *dependency_file; /* where the linker lists its inputs, or NULL */
    const char *target;          /* the triple, or NULL */
    bool narrow;                 /* -m32 and the like */
    Words setup;                 /* the options that choose the target, its files and the linker */
    bool lto, refuses_lto, chooses_build_id, strips, shared;
    bool lists_libc, omits_libc;    /* -lc, and -nostdlib or the like */
    bool has_script, omits_startup; /* -T, and -nostartfiles or the like */
    bool side_output;               /* assembly or bitcode, in place of machine code */
    bool freestanding;              /* by its own flags, the code runs without a C library */
    bool refuses_profiling;         /* -fno-profile-generate and the like */
    bool partial;                   /* -r: the runtime belongs to the final link */
} Invocation;

/* `arguments` follow the compiler's name. */
bool invocation_parse(Arena *arena, const char *const *arguments, const char *directory,
                      Invocation *invocation, Error *error);
/* Likewise for `ld` and its kin. */
bool invocation_parse_linker(Arena *arena, const char *const *arguments, const char *directory,
                             Invocation *invocation, Error *error);

/* The source from which a compile makes that output, or NULL. */
const char *invocation_source_of(Arena *arena, const Invocation *invocation, const char *output);
/* The arguments of a compile that makes `output` from one of the sources, and no list of its
 * dependencies. */
Words invocation_compile_one(Arena *arena, const Invocation *invocation, const char *source,
                             const char *output);

#endif
