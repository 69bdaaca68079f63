/* hone-wrapper is a program of its own, since it starts for every compile and needs few libraries.
 */
#include "base/child.h"
#include "toolchain/wrapper.h"

#include <limits.h>
#include <malloc.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    Arena arena = {0};
    Buffer diagnostics = {0};
    Error error;
    int status = 1;

    /* It lives for a moment; giving memory back to the system only costs time. */
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    interrupts_catch();

    bool ok =
        wrapper_run(&arena, (const char *const *)argv + (argc > 0), &diagnostics, &status, &error);
    if (diagnostics.size)
        fwrite(diagnostics.data, 1, diagnostics.size, stderr);
    if (!ok)
        fprintf(stderr, "hone: %s\n", error.message);
    buffer_free(&diagnostics);
    arena_free(&arena);
    return ok || status ? status : 1;
}
