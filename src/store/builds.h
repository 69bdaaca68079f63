/* Builds, the files that their compilers wrote, and GCC's notes on them. */
#ifndef HONE_STORE_BUILDS_H
#define HONE_STORE_BUILDS_H

#include "base/text.h"
#include "profile/program_map.h"
#include "store/store.h"

typedef struct {
    int64_t id;
    const char *directory, *command, *mode;
    const char *flags; /* the code-generation flags of its compiles, each once */
    int status;
    Provenance provenance;
    int64_t time;                              /* seconds since 1970 */
    int64_t profile;                           /* the one it was optimized with, or 0 */
    const char *profile_digest, *profile_name; /* as in its stamps, and as given; may be NULL */
} StoredBuild;

/* Sets the id. A time of 0 means now. */
bool store_add_build(Store *store, StoredBuild *build, Error *error);
/* The id is 0 if there is none. */
bool store_get_build(Store *store, Arena *arena, int64_t id, StoredBuild *build, Error *error);
/* The newest build that applied the profile with this digest, likewise. */
bool store_find_optimized(Store *store, Arena *arena, const char *profile_digest,
                          StoredBuild *build, Error *error);
/* The newest that succeeded with any profile, likewise. */
bool store_find_newest_optimized(Store *store, Arena *arena, StoredBuild *build, Error *error);
/* The instrumented or sampled build that wrote `program` or, failing that, the newest. With "" it
 * is the newest instrumented one. The id is 0 if there is none. */
bool store_find_instrumented(Store *store, Arena *arena, const char *program, StoredBuild *build,
                             Error *error);

typedef ARRAY(int64_t) BuildIds;

/* The instrumented, sampled and imported builds that have a binary, the oldest first. */
bool store_list_mapped(Store *store, Arena *arena, BuildIds *builds, Error *error);

/* A file that a compiler wrote, as it was when its build ended. */
typedef struct {
    const char *path;
    int64_t build;
    const char *recipe;  /* equal for files that need no rebuild to go together */
    const char *command; /* the build command and its folder */
    bool linked;
    int64_t size, modified_ns;
    const char *detail; /* JSON: what became of the profile in it */
} Output;

typedef ARRAY(Output) Outputs;

bool store_get_outputs(Store *store, Arena *arena, Outputs *outputs, Error *error);
bool store_put_output(Store *store, const Output *output, Error *error);
bool store_forget_output(Store *store, const char *path, Error *error);

/* `counts_path` is where the instrumented object writes its .gcda. */
bool store_put_notes(Store *store, int64_t build, const char *counts_path, const UnitPaths *paths,
                     Bytes notes, Error *error);
/* Leaves `paths` and `map` empty if the store has no notes with that stamp. */
bool store_get_notes(Store *store, const char *counts_path, uint32_t stamp, UnitPaths *paths,
                     ProgramMap *map, Error *error);

#endif
