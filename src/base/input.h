/* A file's bytes, for as long as it takes to parse them. A zeroed Input is ready, and one that is
 * used again keeps its memory. */
#ifndef HONE_BASE_INPUT_H
#define HONE_BASE_INPUT_H

#include "base/buffer.h"

#include <signal.h>

#define INPUT_MOST_BYTES (UINT64_C(8) << 30)

typedef struct {
    /* Maps large files, which takes a third of the time of reading them. It installs a handler
     * for SIGBUS, so that a file that shrinks meanwhile gives an error. One open mapping for each
     * thread. */
    bool may_map;
    /* May be NULL. Sees the first bytes of a file that is not mapped, and can spare reading on. */
    bool (*check_start)(Bytes start, Error *error);

    Bytes bytes;
    const char *path;
    int descriptor;
    Buffer copy;
    bool mapped;
    volatile sig_atomic_t faulted;
} Input;

/* A NULL path means stdin. If this succeeds, input_close() must follow. */
bool input_open(Input *input, const char *path, Error *error);
/* False if the bytes were not to be trusted after all. */
bool input_close(Input *input, Error *error);
void input_free(Input *input);

#endif
