/* A spool file may be met twice: live and then sealed, or copied at two times. */
#ifndef HONE_FORMAT_SPOOL_COPIES_H
#define HONE_FORMAT_SPOOL_COPIES_H

#include "format/sources.h"

/* Gives `unique` the sources, with only the latest copy of each spool file. */
bool spool_drop_copies(Arena *arena, const Sources *sources, const Progress *progress,
                       Sources *unique, Error *error);

#endif
