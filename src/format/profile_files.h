/* Profiles as files, whatever their format. An LLVM profile is one file; a GCC profile is a folder
 * with a .gcda and a map for each object. */
#ifndef HONE_FORMAT_PROFILE_FILES_H
#define HONE_FORMAT_PROFILE_FILES_H

#include "base/input.h"
#include "profile/sum.h"

typedef enum {
    FORMAT_FITTING, /* by the profile's kind and the output's name */
    FORMAT_INDEXED,
    FORMAT_TEXT,
    FORMAT_GCDA,
} ProfileFormat;

typedef struct {
    const char *name; /* within the folder; "" for an LLVM profile */
    Bytes counts;
    Bytes map; /* GCC only; may be empty */
} ProfileFile;

typedef ARRAY(ProfileFile) ProfileFiles;

/* Reading. Every `progress` may be NULL. It hears of the functions that are left out for a wild
 * count (profile/wild.h). */

/* Reads a file of any format into an empty profile. */
bool profile_decode(const ProfileFile *file, const Progress *progress, Profile *profile,
                    Error *error);
/* Likewise the files of one profile. */
bool profile_decode_all(const ProfileFiles *files, const Progress *progress, Profile *profile,
                        Error *error);
/* Likewise, and `input` names them in messages. */
bool profile_decode_named(const ProfileFiles *files, const char *input, const Progress *progress,
                          Profile *profile, Error *error);
/* Adds a file to a sum. `input` names it in messages. */
bool profile_decode_into(const ProfileFile *file, const char *input, Weight weight,
                         const Progress *progress, Sum *sum, Error *error);

/* A file to be added, and its name within its folder. */
typedef struct {
    const char *path, *name;
    Weight weight;
} Source;

/* `input` lends its memory and says whether to map. */
bool profile_read_into(const Source *source, Input *input, const Progress *progress, Sum *sum,
                       Error *error);
/* Reads one .gcda, with the names in the .hmap or .gcno beside it, into an empty profile. */
bool profile_read_gcda(const char *path, Profile *profile, Error *error);

/* Writing */

/* A zeroed one writes what suits the profile and the most readers. */
typedef struct {
    ProfileFormat format;
    int llvm_release, gcc_release;
    bool kept;                /* a user keeps the file, so it lists its ingredients and is synced */
    const Progress *progress; /* hears of what is left out */
    unsigned indexed_version; /* set to the one written, or 0 */
} ProfileTarget;

/* These sort the profile first. */
bool profile_encode(Arena *arena, Profile *profile, ProfileTarget *target, ProfileFiles *files,
                    Error *error);
bool profile_save(Profile *profile, const char *path, ProfileTarget *target, Error *error);

#endif
