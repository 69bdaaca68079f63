/* The compiler that a profile is written for. */
#ifndef HONE_TOOLCHAIN_READER_H
#define HONE_TOOLCHAIN_READER_H

#include "base/arena.h"

/* One of the two is set. */
typedef struct {
    int llvm_release, gcc_release;
} ProfileReader;

/* `name` is a Clang, GCC or rustc to ask or, if no such program is here, a name with a release
 * such as "clang-19", "llvm19" or "gcc 12.2". */
bool profile_reader_identify(Arena *arena, const char *name, ProfileReader *reader, Error *error);

#endif
