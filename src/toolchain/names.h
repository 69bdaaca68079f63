/* Programs and variables that Hone knows by name. Needs libc alone: the interceptor uses it. */
#ifndef HONE_TOOLCHAIN_NAMES_H
#define HONE_TOOLCHAIN_NAMES_H

#include <stdbool.h>

/* The folder that the processes of one `hone build` share. */
#define BUILD_VARIABLE "HONE_BUILD"
/* Set below a configure script. */
#define PROBING_VARIABLE "HONE_PROBING"
/* The interceptor's path, for a wrapper that wants it back. */
#define INTERCEPTOR_VARIABLE "HONE_INTERCEPTOR"
/* Further compiler names, each between slashes. */
#define NAMES_VARIABLE "HONE_COMPILER_NAMES"

#define WRAPPER_NAME "hone-wrapper"
#define INTERCEPTOR_NAME "hone-intercept.so"
#define WHOLE_LINES_NAME "hone-lines.so"
#define WHOLE_NOTES_NAME "hone-notes.so"

/* The files in memory to which a compiler writes what Hone reads; see exchange.h. */
enum { LISTING_DESCRIPTOR = 174, REMARKS_DESCRIPTOR };

/* cc, c++, gcc, g++, clang or clang++, perhaps after a target and before a version. */
bool is_compiler_name(const char *name);
/* ld, ld.gold and the like, perhaps after a target, or mold. */
bool is_linker_name(const char *name);
bool is_rustc_name(const char *name);
/* A program such as ccache, whose first argument is the compiler. */
bool is_launcher_name(const char *name);

#endif
