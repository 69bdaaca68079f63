/* What one command line asks of GCC or Clang. */
#ifndef HONE_TOOLCHAIN_INVOCATION_H
#define HONE_TOOLCHAIN_INVOCATION_H

#include "base/text.h"

typedef enum {
    ACTION_QUERY, /* makes no code: --version, -E and the like */
    ACTION_PROBE, /* a build system trying the compiler out */
    ACTION_COMPILE,
    ACTION_LINK, /* perhaps after compiling */
} Action;

typedef struct {
    Action action;
    Words arguments;         /* with response files expanded */
    Words sources;           /* in C, C++ or Objective-C, as spelled */
    bool precompiles;        /* it compiles a header */
    Words outputs;           /* absolute */
    Words link_inputs;       /* objects and archives, absolute */
    Words flags;             /* those that shape the code */
    Words profile_flags;     /* the project's own, which would clash with Hone's */
    const char *output_name; /* the first output, as spelled; may be NULL */
    const char *optimization;
    const char *gcc_wrapper; /* the argument of -wrapper, or NULL */
    const char *target;      /* the triple, or NULL */
    bool narrow;             /* -m32 and the like */
    Words linker_choice;     /* -fuse-ld and --ld-path */
    bool lto, lists_libc, chooses_build_id, strips;
    bool has_script, omits_startup; /* -T, and -nostdlib or the like */
    bool partial;                   /* -r: the runtime belongs to the final link */
} Invocation;

/* `arguments` follow the compiler's name. */
bool invocation_parse(Arena *arena, const char *const *arguments, const char *directory,
                      Invocation *invocation, Error *error);

#endif
