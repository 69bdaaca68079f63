/* The temporary folder through which `hone build` and its wrappers talk:
 *
 *     settings.json          what to do
 *     hone-wrapper           a link to the wrapper
 *     profile/               the profile, prepared for the wrappers
 *     jobs/JOB/record.json   what one compiler command did
 *
 * Both sides come from one release of Hone, so none of this is a stored format. */
#ifndef HONE_TOOLCHAIN_EXCHANGE_H
#define HONE_TOOLCHAIN_EXCHANGE_H

#include "base/json.h"
#include "profile/profile.h"

typedef enum { MODE_PLAIN, MODE_INSTRUMENT, MODE_USE } BuildMode;

typedef struct {
    const char *folder;
    BuildMode mode;
    bool lto;
    ProfileKind profile_kind;
    const char *compiler_cache;
} Exchange;

const char *build_mode_name(BuildMode mode);

/* Where the wrapper and the interceptor are installed, found from this program's own place. */
bool helpers_locate(Arena *arena, const char **wrapper, const char **interceptor, Error *error);

/* Creates the folder for the settings in `exchange`, and adds the variables that a build needs. */
bool exchange_create(Arena *arena, Exchange *exchange, Words *environment, Error *error);
/* Opens the one that the environment names. */
bool exchange_open(Arena *arena, Exchange *exchange, Error *error);
const char *exchange_path(Arena *arena, const Exchange *exchange, const char *name);

/* Jobs sort by the time they began. */
bool exchange_add_job(Arena *arena, const Exchange *exchange, const char **job, Error *error);
/* Adds the contents of the files called `name` below `folder` to the JSON array `records`. */
bool exchange_gather(const char *folder, const char *name, json_t *records, Error *error);

/* A name for `path` that is the same in every build, for children of this process. Compilers
 * record their flags in debug information, and ccache hashes them. Serves one path at a time. */
bool exchange_steady_name(const char *path, const char **name, Error *error);

/* What a compiler made of the profile in some source files, by the profile's own keys. */
json_t *sighting_new(size_t files);
void sighting_add_compiled(json_t *sighting, size_t unit, uint64_t id);
void sighting_add_applied(json_t *sighting, size_t unit, uint64_t id, uint64_t hash);

#endif
