/* The functions of a profile's build, each as one number that any edit or move changes. A compile
 * whose functions are all there has nothing to carry, and need read no more than this. */
#ifndef HONE_FORMAT_SHAPES_H
#define HONE_FORMAT_SHAPES_H

#include "profile/program_map.h"

/* These two leave exhaustion to the buffer and the arena. */
void shapes_write(const ProgramMap *map, Buffer *out);
bool shapes_have(Arena *arena, Bytes shapes, const MappedFunction *function);

#endif
