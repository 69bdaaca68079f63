/* Counts that a program made, or would have made, and that no profile holds. */
#ifndef HONE_PROFILE_LOSSES_H
#define HONE_PROFILE_LOSSES_H

#include "profile/notices.h"

#include <stdint.h>

typedef struct {
    const char *kind;     /* one word, for programs to read */
    const char *text;     /* the cause and the fix */
    const char *place;    /* a spool, or a command that was run */
    const char *host;     /* "" if it is not known */
    const char *build_id; /* or its start, in hexadecimal; "" if it is not known */
    int64_t time;         /* of the latest such loss */
    bool minor;           /* a note, not a warning */
} Loss;

typedef ARRAY(Loss) Losses;

/* Borrows the strings. Exhaustion is left for arena_check(). */
void losses_add(Arena *arena, Losses *losses, Loss loss);
/* Adds a copy of `model` for each of the notices. */
void losses_add_notices(Arena *arena, Losses *losses, const Notices *notices, Loss model);
/* Tells each text once, with the place and time of its latest loss and the number of other places.
 */
void losses_tell(const Losses *losses, const Progress *progress);

#endif
