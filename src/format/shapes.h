/* The functions of a profile's build, each as one number that any edit or move changes. A compile
 * whose functions are all there has nothing to carry, and need read no more than this. */
#ifndef HONE_FORMAT_SHAPES_H
#define HONE_FORMAT_SHAPES_H

#include "profile/program_map.h"

/* These leave exhaustion to the buffer and the arena. `source` is the file that GCC was given,
 * which in a unity build only includes the functions' own. It is NULL for LLVM, whose names have
 * it. */
void shapes_add(const ProgramMap *map, const char *source, Buffer *out);
/* After the last were added. */
void shapes_sort(Buffer *out);
bool shapes_have(Arena *arena, Bytes shapes, const MappedFunction *function, const char *source);

#endif
