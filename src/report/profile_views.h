/* What `hone show` prints. */
#ifndef HONE_REPORT_PROFILE_VIEWS_H
#define HONE_REPORT_PROFILE_VIEWS_H

#include "profile/program_map.h"
#include "report/figures.h"

#include <hone/hone.h>

typedef struct {
    size_t index;
    hone_function function;
} Shown;

typedef struct {
    const char *path;
    bool in_full;
    const hone_profile *profile;
    hone_summary summary;
    size_t sites[HONE_VALUES_OPERAND + 1], bitmaps;
    size_t matches;
    ARRAY(Shown) shown; /* the hottest of the matches, first */
} Showing;

/* Chooses up to `most` of the functions like `name` or, if that is NULL, of those that ran. */
bool showing_choose(Arena *arena, const hone_profile *profile, const char *name, size_t most,
                    Showing *showing, Error *error);
void text_of_showing(Buffer *out, const Showing *showing);
json_t *json_of_showing(const Showing *showing);

/* Keeps the functions like `name`, and returns how many. */
size_t map_keep_named(ProgramMap *map, const char *name);
void text_of_map(Buffer *out, const char *path, const ProgramMap *map, bool in_full);
json_t *json_of_map(const ProgramMap *map);

/* Shared by the views. */

typedef enum { UNLIKE, HAS_PART, SAME_NAME } Likeness;

/* SAME_NAME for the compiler's name, the readable one, or either without path or parameters. */
Likeness name_likeness(const char *name, const char *wanted);
/* Readable, or its id and object. */
const char *shown_label(Arena *arena, const hone_function *function);
/* The name of a call target or vtable as it is, or NULL for other values. */
const char *value_symbol(const hone_profile *profile, hone_value_kind kind, uint64_t value);

#endif
