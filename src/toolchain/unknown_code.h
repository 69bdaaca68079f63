/* Code that a build compiled or linked with a profile, but that the training build never
 * instrumented. It has no counts to lose, so the share of the profile that applied cannot show it.
 *
 * A wrapper lists the functions that took no counts. Those that the profile or the training build's
 * maps have were instrumented, and merely never ran or have changed. The rest are unknown. */
#ifndef HONE_TOOLCHAIN_UNKNOWN_CODE_H
#define HONE_TOOLCHAIN_UNKNOWN_CODE_H

#include "base/json.h"
#include "profile/program_map.h"
#include "store/store.h"

/* What was instrumented. Set the first three fields, and leave the rest zeroed. */
typedef struct {
    Store *store;
    const Profile *profile;
    const ProgramMap *map; /* of the programs that made the profile */
    Table signs;
    int sources_read; /* each is read only when the ones before it lack a function */
} Instrumented;

/* Adds the sighting's unknown functions to the "unknown" of an output's detail. */
void unknown_code_find(Arena *arena, Instrumented *instrumented, const json_t *sighting,
                       json_t *detail);

/* A zeroed UnknownCode is empty. */
typedef struct {
    Table functions; /* an inline function counts once, however many files have it */
    Words files;     /* the sources that have them */
    Words objects;   /* that were linked in, but that no wrapped compiler made this way */
    Table names;     /* of those files and objects */
} UnknownCode;

void unknown_code_add_detail(Arena *arena, const json_t *detail, UnknownCode *unknown);
void unknown_code_add_object(Arena *arena, const char *name, UnknownCode *unknown);

#endif
