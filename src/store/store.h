/* Hone's state: a folder with an SQLite database of builds, runs and their profiles. */
#ifndef HONE_STORE_STORE_H
#define HONE_STORE_STORE_H

#include "base/digest.h"
#include "base/progress.h"
#include "format/profile_files.h"

#define STORE_FOLDER ".hone"
#define STORE_FILE "store.db"

/* A zeroed Store is closed. */
typedef struct {
    Arena arena;
    const char *folder; /* absolute */
    const char *home;   /* its parent. Paths below are kept relative, so a project can move. */
    const Progress *progress; /* hears of long waits; may be NULL, and is set before opening */
    struct sqlite3 *database;
    int lock;
    bool locked, is_scratch;
    bool found_full;   /* the last failure was for want of room */
    bool told_of_wait; /* which is done once */
    double wait_began;
} Store;

/* Opens HONE_DIR, or .hone in the current folder. Without `create`, a missing store is empty. */
bool store_open(Store *store, bool create, Error *error);
/* An empty one that leaves nothing behind. */
bool store_open_scratch(Store *store, Error *error);
void store_close(Store *store);
/* A folder inside the store's, created if need be. */
bool store_subfolder(Store *store, const char *name, const char **path, Error *error);
/* Waits until no other process builds with this store, and keeps it so until it is closed. */
bool store_lock_builds(Store *store, const Progress *progress, Error *error);

bool store_begin(Store *store, Error *error);
/* Commits if `ok`, and otherwise rolls back. Returns whether all went well. */
bool store_end(Store *store, bool ok, Error *error);

/* Profiles are kept in the compilers' own formats, once for each content. */
Digest profile_files_digest(const ProfileFiles *files);
bool store_put_profile(Store *store, const ProfileFiles *files, int64_t *id, Error *error);

/* The same in two steps. The first does most of the work, and may be on any thread. */
typedef struct {
    Digest digest;      /* may be set beforehand, to anything that tells the contents */
    ProfileFiles files; /* compressed */
    Bytes sketch;       /* may be empty */
} PackedProfile;

bool store_pack_files(Arena *arena, const ProfileFiles *files, PackedProfile *packed, Error *error);
bool store_put_packed(Store *store, const PackedProfile *packed, int64_t *id, Error *error);
/* Deletes it unless a run or a build has it. */
bool store_release_profile(Store *store, int64_t id, Error *error);
bool store_get_profile_files(Store *store, Arena *arena, int64_t id, ProfileFiles *files,
                             Error *error);
/* Those of a run as it is now: none if it is gone. */
bool store_get_run_files(Store *store, Arena *arena, int64_t run, ProfileFiles *files,
                         Error *error);
/* Fills an empty profile. */
bool store_get_profile(Store *store, int64_t id, Profile *profile, Error *error);

#endif
