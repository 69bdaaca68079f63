/* The note that says how a binary was built. It holds no path and no time, so that the same source,
 * toolchain and profile give the same binary. */
#ifndef HONE_TOOLCHAIN_STAMP_H
#define HONE_TOOLCHAIN_STAMP_H

#include "base/digest.h"
#include "profile/profile.h"

typedef struct {
    const char *mode;    /* "instrument", "sample" or "use" */
    const char *profile; /* the digest of the one that was applied, or NULL */
    Provenance provenance;
} Stamp;

/* An object to link, for x86-64. */
Bytes stamp_object(Arena *arena, const Stamp *stamp);
/* Reads the note's contents. Later versions only add keys, so any version is read. */
bool stamp_read(Arena *arena, Bytes note, Stamp *stamp, Error *error);

/* Of the counts alone: not of the file's format, nor of the folder in which they were made. */
bool stamp_digest_profile(const Profile *profile, Digest *digest, Error *error);

#endif
