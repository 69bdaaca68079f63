/* GCC's files: counts (.gcda), notes (.gcno), and the map that Hone writes beside each .gcda,
 * since a .gcda names nothing. */
#ifndef HONE_FORMAT_GCC_H
#define HONE_FORMAT_GCC_H

#include "base/buffer.h"
#include "profile/program_map.h"

#define GCDA_SUFFIX ".gcda"
#define GCNO_SUFFIX ".gcno"
#define GCC_MAP_SUFFIX ".hmap"

enum { GCC_VALUES_PER_SITE = 32 };

/* Consecutive functions of a sorted profile. */
typedef struct {
    const Function *items;
    size_t count;
} FunctionRange;

FunctionRange gcc_unit_functions(const Profile *profile, size_t unit);

bool gcda_recognize(Bytes bytes);
/* Fills an empty profile with one unit called `name`. */
bool gcda_read(Bytes bytes, const char *name, Profile *profile, Error *error);
void gcda_write(const Unit *unit, FunctionRange functions, Buffer *out);

bool gcno_recognize(Bytes bytes);
bool gcno_read(Bytes bytes, ProgramMap *map, Error *error);
/* Appends the blocks that Hone gave a map to the notes that it was read from. */
void gcno_write_fingerprints(const ProgramMap *map, Buffer *out);
/* The .gcda of the same compile has the same stamp. */
bool gcno_read_stamp(Bytes bytes, uint32_t *stamp, Error *error);

/* Completes a profile that gcda_read() filled. A map of another compile is passed over. */
bool gcc_map_read(Bytes bytes, Profile *profile, Error *error);
const char *gcc_map_write(Arena *arena, const Profile *profile, size_t unit);

/* The file beside a .gcda that has another suffix. */
const char *gcc_companion(Arena *arena, const char *gcda_path, const char *suffix);

/* GCC's alignment counters hold addresses, ORed together, and so differ from run to run. This is
 * the part that does not, and that GCC reads: the lowest bit that is set, up to 16. */
uint64_t gcc_steady_alignment(uint64_t addresses);

/* The same release series, with another minor number. */
uint32_t gcc_version_with_minor(uint32_t version, int minor);

/* A path as one file name, the way -fprofile-use=FOLDER looks for it, and back. */
const char *gcc_mangle(Arena *arena, const char *path);
const char *gcc_unmangle(Arena *arena, const char *name);
/* The name under which that looks for the counts that a program writes to `counts_path`. */
const char *gcc_stock_name(Arena *arena, const UnitPaths *paths, const char *counts_path);

#endif
