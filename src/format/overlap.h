/* Files to be added up may list the same runs (profile/ingredients.h), as an export and the files
 * of its runs do. A file with a weight is added as it was asked for, whatever it lists. */
#ifndef HONE_FORMAT_OVERLAP_H
#define HONE_FORMAT_OVERLAP_H

#include "format/sources.h"

/* Removes the files whose runs are all in others. Fails if two have only some in common. */
bool overlap_drop_contained(Sources *sources, const Loading *loading, Error *error);

/* The words for those two cases. The second returns false. */
void overlap_tell_contained(const Progress *progress, const char *example, size_t count);
bool overlap_refuse(const char *path, const char *other, Error *error);

#endif
