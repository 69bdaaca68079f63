/* What stands in for the compiler during `hone build`. */
#ifndef HONE_TOOLCHAIN_WRAPPER_H
#define HONE_TOOLCHAIN_WRAPPER_H

#include "base/buffer.h"

/* `arguments` are the compiler's path and then its whole argv. A command that Hone has no part in
 * replaces this process. `diagnostics` receives any stderr that was held back. */
bool wrapper_run(Arena *arena, const char *const *arguments, Buffer *diagnostics, int *status,
                 Error *error);

#endif
