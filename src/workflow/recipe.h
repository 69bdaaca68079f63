/* What `hone optimize` does after PGO and LTO, and the file that repeats the whole. */
#ifndef HONE_WORKFLOW_RECIPE_H
#define HONE_WORKFLOW_RECIPE_H

#include "workflow/workshop.h"

#define RECIPE_NAME "optimized" BUNDLE_SUFFIX

/* Builds with the variant's recipe and BOLT's counters, trains, and adds the layouts to that
 * recipe. If BOLT is of no use here, it drops the variant, which is no error. */
bool recipe_learn_layouts(Workshop *workshop, Variant *variant, Error *error);

/* Writes the kept build's profile, maps and recipe to the store's folder and to any file that the
 * request names. With the plain build kept, it removes the store's earlier one. */
bool recipe_save(Workshop *workshop, Error *error);

/* Writes a recipe for each undecided candidate that has none, beside the copies. */
bool recipe_save_undecided(Workshop *workshop, Error *error);
/* Takes the profile and the recipe of a candidate that an earlier run built. */
bool recipe_take(Workshop *workshop, Variant *variant, Error *error);

/* Gives a bundle the store's last recipe, but its layouts only if it has the very profile that they
 * were counted with. */
bool recipe_add_to(Store *store, const Profile *profile, const Progress *progress, Bundle *bundle,
                   Error *error);

#endif
