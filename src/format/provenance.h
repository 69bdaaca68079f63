/* Provenance as JSON, the form it has inside every format that carries it. */
#ifndef HONE_FORMAT_PROVENANCE_H
#define HONE_FORMAT_PROVENANCE_H

#include "base/json.h"
#include "profile/profile.h"

json_t *provenance_to_json(const Provenance *provenance);
/* Later versions only add keys, so any version is read. */
Provenance provenance_from_json(Arena *arena, const json_t *json);

/* Adds the member "sampling", unless there is nothing to say. False when memory runs out. */
bool sampling_into_json(const Sampling *sampling, json_t *object);
Sampling sampling_from_json(const json_t *object);

/* Adds the member "ingredients" to `object` and returns it, unless the list names no run or some of
 * its objects are missing. Of a profile's `count` files only number 0 has the list. The others have
 * an empty text, and each has its "share". */
json_t *ingredients_into_json(Arena *arena, const Ingredients *list, size_t file, size_t count,
                              json_t *object);
bool ingredients_from_json(Arena *arena, const json_t *object, Ingredients *list, Error *error);

json_t *unit_paths_to_json(const UnitPaths *paths);
UnitPaths unit_paths_from_json(Arena *arena, const json_t *json);

#endif
