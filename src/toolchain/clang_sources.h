/* The path that Clang puts in the names of a source's static functions. It is the one on the
 * command line, unless the source is preprocessed or a module, or ccache hands Clang another. */
#ifndef HONE_TOOLCHAIN_CLANG_SOURCES_H
#define HONE_TOOLCHAIN_CLANG_SOURCES_H

#include "toolchain/job.h"

/* Fills the job's `named_sources`. Exhaustion is left for arena_check(). */
void clang_name_sources(Job *job);

#endif
