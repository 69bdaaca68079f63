/* A .hone file: a profile with the maps of the builds that it came from.
 *
 * After BUNDLE_MAGIC come the version, the sizes unpacked and packed, and by zlib the counts and a
 * list of builds. Numbers are ULEB128; a text, bytes or a list is its length and its items. Counts
 * are a list of files (name, counts, map) in the compilers' formats. A build is its time, a text of
 * JSON that describes it, its binaries (id, map), GCC's notes (counts path, folder, source, stem,
 * notes), and the counts that it was optimized with. Since version 2 a list of workloads
 * follows: name, weight and counts. Since version 3 a recipe follows that: its switches, the
 * release of BOLT, and a list of layouts (path, digest, counts). */
#ifndef HONE_FORMAT_BUNDLE_H
#define HONE_FORMAT_BUNDLE_H

#include "format/profile_files.h"
#include "profile/program_map.h"

#define BUNDLE_MAGIC "\x89HEXP\r\n\x1a"
#define BUNDLE_SUFFIX ".hone"

enum { BUNDLE_VERSION = 3 };

typedef struct {
    Bytes id, map;
} BundledBinary;

typedef struct {
    const char *counts_path;
    UnitPaths paths;
    Bytes notes;
} BundledNotes;

typedef struct {
    int64_t id; /* in the store that it was gathered from; not written */
    int64_t time;
    const char *command, *flags; /* not written either, though older files have them */
    const char *profile_digest;  /* may be NULL */
    Provenance provenance;
    ARRAY(BundledBinary) binaries;
    ARRAY(BundledNotes) notes;
    ProfileFiles prior; /* may be empty */
} BundledBuild;

typedef struct {
    const char *name;
    uint64_t weight;     /* of all its functions */
    ProfileFiles counts; /* of those that have conflicts */
} BundledWorkload;

/* BOLT's counts for one linked file. */
typedef struct {
    const char *path; /* from the build's folder */
    const char *code; /* a digest of what was counted; "" for a file to leave alone */
    Bytes counts;     /* in BOLT's YAML */
} Layout;

/* What a build does beyond applying the profile. A zeroed Recipe does nothing. */
typedef struct {
    bool lto;
    int bolt_release;
    ARRAY(Layout) layouts;
} Recipe;

/* A zeroed Bundle is empty. */
typedef struct {
    Arena arena;
    ProfileFiles counts;        /* may be empty */
    ARRAY(BundledBuild) builds; /* the newest first */
    ARRAY(BundledWorkload) workloads;
    Recipe recipe;
} Bundle;

bool bundle_recognize(Bytes bytes);
bool bundle_is_file(const char *path);
/* Whether it may stand in a list of counts, in a file or in a store. */
bool bundle_check_file(const ProfileFile *file, Error *error);
bool bundle_read(Bytes bytes, Bundle *bundle, Error *error);
bool bundle_load(const char *path, Bundle *bundle, Error *error);
bool bundle_save(const Bundle *bundle, const char *path, Error *error);
void bundle_write(const Bundle *bundle, Buffer *out);
/* Adds the functions of all its builds. */
bool bundle_add_maps(const Bundle *bundle, ProgramMap *map, Error *error);
void bundle_free(Bundle *bundle);

#endif
