/* Profiles as files, whatever their format. An LLVM profile is one file; a GCC profile is a folder
 * with a .gcda and a map for each object. */
#ifndef HONE_FORMAT_PROFILE_FILES_H
#define HONE_FORMAT_PROFILE_FILES_H

#include "base/buffer.h"
#include "base/progress.h"
#include "profile/profile.h"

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

/* Reads a file of any format into an empty profile. */
bool profile_decode(const ProfileFile *file, Profile *profile, Error *error);
/* Reads a file and adds it to `total`. */
bool profile_decode_into(const ProfileFile *file, Profile *total, Error *error);
/* Sorts the profile first. */
bool profile_encode(Arena *arena, Profile *profile, ProfileFormat format, ProfileFiles *files,
                    Error *error);

typedef struct {
    bool skip_bad; /* warn of a file that cannot be read, and go on */
    const Progress *progress;
    size_t files_read, files_skipped;
    const char *first_file; /* named when a later one does not go with it */
} ProfileLoad;

/* Adds a file, or all profiles below a folder, to `total`. */
bool profile_load(const char *path, Profile *total, ProfileLoad *load, Error *error);
bool profile_save(Profile *profile, const char *path, ProfileFormat format, Error *error);

#endif
