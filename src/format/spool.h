/* The files that Hone's runtime counts in (abi/spool.h). */
#ifndef HONE_FORMAT_SPOOL_H
#define HONE_FORMAT_SPOOL_H

#include "abi/spool.h"
#include "base/input.h"
#include "profile/batch.h"

/* What a file says of itself. Two files with the same process, image and period are one file at
 * two times, and must not both count. */
typedef struct {
    SpoolKind kind;
    uint64_t flags; /* SpoolFlag */
    uint64_t process, image, period, pid;
    uint64_t started_ns; /* since 1970 */
    uint64_t elapsed_ns, sampled_ns, bursts;
    uint64_t rate; /* in billionths */
    uint64_t burst_ns;
    size_t build_size;
    uint8_t build[SPOOL_BUILD_BYTES];
    char label[SPOOL_LABEL_BYTES]; /* ends in a zero */
} SpoolIdentity;

bool spool_recognize(Bytes bytes);
/* Whether the name is that of a live or a sealed file. */
bool spool_has_suffix(const char *path);
/* Where a file is now: a live one that was sealed since it was listed has another name. */
const char *spool_present_path(Arena *arena, const char *path);
/* Opens a file of any format. If a live one was sealed meanwhile, it changes *path to that. */
bool spool_open_present(Arena *arena, Input *input, const char **path, Error *error);

/* The file's first sizeof(SpoolHeader) bytes are enough. */
bool spool_read_identity(Bytes bytes, SpoolIdentity *identity, Error *error);
/* Whether it is for spool_read_gcc(), which fills an empty profile, and not for spool_read(). */
bool spool_is_gcc(Bytes bytes);
bool spool_read_gcc(Bytes bytes, Profile *profile, Error *error);
/* `map` is the section of the build's map, or empty. It names the functions if the file does not.
 */
bool spool_read(Bytes bytes, Bytes map, Batch *batch, Error *error);

#endif
