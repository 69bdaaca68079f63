/* rustc's part of a build. Hone's flags go on its command line, after the user's own, so Cargo's
 * settings and RUSTFLAGS stay in force and symbols keep their names from build to build. */
#ifndef HONE_TOOLCHAIN_RUST_H
#define HONE_TOOLCHAIN_RUST_H

#include "toolchain/invocation.h"

/* Cargo remakes a crate when this changes, since the wrapper lists it among the crate's inputs. */
#define RECIPE_VARIABLE "HONE_RECIPE"

typedef struct {
    const char *dependencies; /* the .d file, or NULL */
    bool can_lto, chooses_lto;
    bool runs_in_build; /* a build script or a macro */
} Crate;

/* The invocation's arguments are without its profile flags. */
bool rust_invocation_parse(Arena *arena, const char *const *arguments, const char *directory,
                           Invocation *invocation, Crate *crate, Error *error);

/* Whether Rust is the language to profile in a build by this command. The profile runtimes of
 * rustc and a C compiler do not link together, so it is one or the other. */
bool rust_is_chosen(const char *const *argv);

#endif
