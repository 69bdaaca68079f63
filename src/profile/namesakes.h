/* LLVM knows a function by its name and its hash alone. Namesakes are different functions that
 * agree in both, such as two programs' `main`. Each has an owner: the source file that defines it.
 *
 * A profile keeps them apart by a tag after the name, which is the owner's path with '#' for '/':
 * "main @server#main.c". Call targets keep the plain id, which is the one that a compile knows. */
#ifndef HONE_PROFILE_NAMESAKES_H
#define HONE_PROFILE_NAMESAKES_H

#include "base/text.h"
#include "profile/profile.h"

/* These leave exhaustion for arena_check(). */
const char *owner_tag(Arena *arena, const char *path);
const char *owner_path(Arena *arena, const char *tag);
const char *name_with_tag(Arena *arena, const char *name, const char *tag);
const char *name_without_tag(Arena *arena, const char *name);

/* `path` may be NULL. */
bool owner_has_tag(const char *path, const char *tag);
/* NULL if it has none. */
const char *tag_of_name(const char *name);

/* The next two leave the profile unsorted, and two records may end with one name. Pass it through a
 * sum afterwards. They are false when memory runs out. */

/* Gives the tag of a function's owner, or NULL to leave it as it is. */
typedef const char *OwnerLookup(const void *context, const Function *function);
bool namesakes_tag(Profile *profile, OwnerLookup *lookup, const void *context);
/* For one compile: the functions with these tags get their plain names, in place of any record of
 * that name and hash. */
bool namesakes_claim(Profile *profile, const Words *tags);

bool profile_has_namesakes(const Profile *profile);

/* A stock compiler looks for the plain name. So a file for users holds the sum of the namesakes
 * under that name, and each of them as a part of it, with a doubled '@'. Stock tools keep that true
 * when they merge or scale such files. This fills the empty `copy`, which is to be written while
 * `profile` lasts. */
bool namesakes_add_sums(const Profile *profile, Profile *copy, Error *error);
bool name_is_part(const char *name);
/* Undoes that, and leaves the profile as namesakes_tag() does. */
bool namesakes_remove_sums(Profile *profile);

#endif
