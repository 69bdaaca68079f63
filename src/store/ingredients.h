/* What each stored run is made of, so that the same counts are counted once.
 *
 * A run that a program made is its own ingredient, and one from a file that Hone wrote may have
 * many. A blend cannot be taken apart. So the store takes a run only if, of any two that have an
 * ingredient in common, one has all of the other. That one covers the other, which is then left out
 * wherever both are selected. */
#ifndef HONE_STORE_INGREDIENTS_H
#define HONE_STORE_INGREDIENTS_H

#include "store/runs.h"

uint64_t ingredient_id(const char *origin);
/* The one that stands for a run with this origin and state. */
Ingredient ingredient_of_run(const Run *run);

/* How a list stands to the runs of the store. */
typedef struct {
    bool known;     /* the store has all of it */
    int64_t same;   /* a run that has just these ingredients, or 0 */
    int64_t clash;  /* a run that has some of them and others too, or 0 */
    RunIds covered; /* the runs that have none but these */
} Overlap;

/* The list must be tidy. It has no clash with the run that it replaces, if any. */
bool store_find_overlap(Store *store, Arena *arena, const Ingredients *list, int64_t replaced,
                        Overlap *overlap, Error *error);
/* Within a transaction. Replaces those that the run had, and what it covered or was covered by.
 * `covered` may hold the run itself. */
bool store_put_ingredients(Store *store, int64_t run, const Ingredients *list,
                           const RunIds *covered, Error *error);
bool store_forget_ingredients(Store *store, int64_t run, Error *error);
/* Adds those of the run to the list. */
bool store_get_ingredients(Store *store, Arena *arena, int64_t run, Ingredients *list,
                           Error *error);

#endif
