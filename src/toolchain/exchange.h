/* The temporary folder through which `hone build` and its wrappers talk:
 *
 *     settings.json          what to do
 *     hone-wrapper           a link to the wrapper
 *     profile/               the profile, prepared for the wrappers
 *     layouts/               BOLT's counts
 *     jobs/JOB/record.json   what one compiler command did
 *     refusal, unsampled     why a compiler that cannot sample was not run, or was run as usual
 *     left-alone             why a compile was not changed
 *     other-language         a compiler was left alone, as the build is of the other language
 *     uncarried, unpruned    a compiler that cannot load the plugin, and so did not do that
 *
 * Both sides come from one release of Hone, so none of this is a stored format. */
#ifndef HONE_TOOLCHAIN_EXCHANGE_H
#define HONE_TOOLCHAIN_EXCHANGE_H

#include "abi/carry.h"
#include "base/json.h"
#include "profile/profile.h"

#define REFUSAL_NAME "refusal"
#define UNSAMPLED_NAME "unsampled"
#define UNCARRIED_NAME "uncarried"
#define UNPRUNED_NAME "unpruned"
#define LEFT_ALONE_NAME "left-alone"
#define OTHER_LANGUAGE_NAME "other-language"
#define WHOLE_PROFILE_NAME "profile/whole.profdata"

typedef enum { MODE_PLAIN, MODE_INSTRUMENT, MODE_USE } BuildMode;

typedef struct {
    const char *folder;
    const char *helpers; /* libexec/hone */
    BuildMode mode;
    bool sample;          /* with MODE_USE or, in the first round, MODE_PLAIN */
    bool coverage, prune; /* with MODE_INSTRUMENT */
    bool lto;
    bool rust;               /* is profiled, in place of C and C++ */
    const char *directory;   /* of the build */
    const char *bolt;        /* the program, if links are to run it */
    const char *bolt_counts; /* a folder, if they are to count and not to lay out */
    bool bolt_watches;       /* for programs that may never exit */
    ProfileKind profile_kind;
    const char *profile_digest; /* for the stamp, or NULL */
    const char *map_digest;     /* of the maps of the profile's build; NULL without any */
    const char *workloads;      /* that get code versions, one on each line; or NULL */
    const char *prediction; /* as abi/calls.h has it, or for GCC the keys of the hot calls between
                               spaces; NULL without indirect calls */
    const char *compiler_cache;
} Exchange;

const char *build_mode_name(BuildMode mode, bool sample, bool coverage);

/* The folder of the wrapper, the plugins and so on, found from this program's own place. */
bool helpers_locate(Arena *arena, const char **folder, Error *error);

/* Creates the folder for the settings in `exchange`, and adds the variables that a build needs. */
bool exchange_create(Arena *arena, Exchange *exchange, Words *environment, Error *error);
/* Opens the one that the environment names. */
bool exchange_open(Arena *arena, Exchange *exchange, Error *error);
const char *exchange_path(Arena *arena, const Exchange *exchange, const char *name);
/* A folder that outlasts the build, or else the exchange's own. */
const char *exchange_lasting_folder(const Exchange *exchange);

/* Writes a file for a link to read. It lasts beyond the build and looks old, or a build system that
 * learns the linker's inputs would link again each time. */
bool exchange_keep_input(Arena *arena, const Exchange *exchange, const char *prefix,
                         const char *suffix, Bytes contents, const char **path, Error *error);

/* Jobs sort by the time they began. */
bool exchange_add_job(Arena *arena, const Exchange *exchange, const char **job, Error *error);
/* Adds the contents of the files called `name` below `folder` to the JSON array `records`. */
bool exchange_gather(const char *folder, const char *name, json_t *records, Error *error);

/* Makes `path` known to this process and its children as STEADY_PATH, the same in every build.
 * Compilers record their flags in debug information, and ccache hashes them. */
bool exchange_open_steady(const char *path, Error *error);

/* Likewise a new file in memory, for the compiler's list of functions. Both compilers write that
 * a few bytes at a time, which is slow on a disk. */
#define LISTING_PATH "/proc/self/fd/174"
bool exchange_open_listing(Error *error);
/* And another, for what GCC has inlined. */
#define REMARKS_PATH "/proc/self/fd/175"
bool exchange_open_remarks(Error *error);

/* What a compiler made of the profile in some source files, by the profile's own keys. */
json_t *sighting_new(size_t files, const char *source);
void sighting_add_compiled(json_t *sighting, size_t unit, uint64_t id);
void sighting_add_applied(json_t *sighting, size_t unit, uint64_t id, uint64_t hash);
/* For a function that took no counts. The arguments are those of function_signs(). */
void sighting_add_uncounted(json_t *sighting, uint64_t id, const char *symbol, const char *file,
                            uint64_t hash);
/* For counts that Hone took to a function that has moved or, if `changed`, was edited. */
void sighting_add_carried(json_t *sighting, uint64_t loose_key, bool changed);

#endif
