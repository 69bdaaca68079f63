/* The runs whose counts went into a profile. A store reads this list to tell counts that it has
 * already, in whatever file they come back. */
#ifndef HONE_PROFILE_INGREDIENTS_H
#define HONE_PROFILE_INGREDIENTS_H

#include "base/arena.h"

#include <stdint.h>

/* The id of the counts that came without a list. */
#define INGREDIENT_UNNAMED UINT64_C(0)
/* The extent of a run that has ended. */
#define INGREDIENT_WHOLE INT64_MAX

typedef struct {
    uint64_t id;    /* a digest of the run's origin, so it gives away no host or path */
    int64_t extent; /* the counts that a run had so far, if it was still going on */
    /* It is no run, but a file that a compiler's runtime may add to. The counts that it had, which
     * are its extent, belong to one of the runs. */
    bool is_file;
} Ingredient;

typedef struct {
    Ingredient *items;
    size_t count, capacity;
    bool elsewhere; /* another file of the same profile has the list */
    /* The shares of a GCC profile's objects add up to 0. So any other sum shows that some are
     * missing, and that the list claims more counts than there are. */
    uint64_t shares;
} Ingredients;

/* These leave exhaustion for arena_check(). */
void ingredients_add(Arena *arena, Ingredients *list, Ingredient ingredient);
/* Adds those of another profile, or the unnamed one if that has no list. */
void ingredients_join(Arena *arena, Ingredients *list, const Ingredients *more);

/* Whether it has any but the unnamed one. */
bool ingredients_name_a_run(const Ingredients *list);
/* The share of one of a profile's `count` objects. */
uint64_t ingredients_share(const Ingredients *list, size_t object, size_t count);
/* Sorts the list, and keeps each run once, at its greatest extent. */
void ingredients_tidy(Ingredients *list);

/* Ids in hexadecimal with spaces between them. A colon and the extent follow the id of a run that
 * was still going on. A growing file has an @ in place of the colon. */
const char *ingredients_to_text(Arena *arena, const Ingredients *list);
bool ingredients_from_text(Arena *arena, const char *text, Ingredients *list, Error *error);

#endif
