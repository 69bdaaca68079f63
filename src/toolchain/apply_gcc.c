/* Instrumenting and applying a profile with GCC. Unless the command is a simple one, the driver is
 * told to run its programs through the wrapper again, so that each source gets counts and notes of
 * its own, and so that the paths that GCC hashes are seen rather than guessed. */
#include "toolchain/job.h"

#include "base/path.h"
#include "toolchain/names.h"

#include <string.h>

/* With counters or a profile GCC inlines and unrolls differently, and then these find new things to
 * say. */
static const char *const optimizer_warnings[] = {
    "maybe-uninitialized",     "array-bounds",        "stringop-overflow",
    "stringop-overread",       "stringop-truncation", "format-overflow",
    "format-truncation",       "free-nonheap-object", "restrict",
    "alloc-size-larger-than=", "null-dereference",    "inline",
    "strict-overflow"};

static void add_mode_flags(Job *job)
{
    /* Correction mends counts that threads raced on; partial training keeps code that never ran
     * from being optimized for size. Hone reports missing and changed functions itself. */
    words_add_all(job->arena, &job->flags,
                  job->exchange.mode == MODE_INSTRUMENT
                      ? LIST("-fprofile-generate")
                      : LIST("-fprofile-use", "-fprofile-correction", "-fprofile-partial-training",
                             "-Wno-missing-profile", "-Wno-coverage-mismatch"));
    /* A loop's counts would stay in registers until it ends, and a server's never does. */
    if (job->exchange.mode == MODE_INSTRUMENT)
        words_add(job->arena, &job->flags,
                  job->compiler.major >= 12 ? "-fno-move-loop-stores" : "-fno-tree-loop-im");
    /* It lets the linker put the counters on pages of their own, for the runtime. */
    if (job->exchange.mode == MODE_INSTRUMENT && job_targets_x86_64(job))
        words_add(job->arena, &job->flags, "-fdata-sections");
    for (size_t i = 0; i < COUNT_OF(optimizer_warnings); i++)
        words_add(job->arena, &job->flags,
                  arena_format(job->arena, "-Wno-error=%s", optimizer_warnings[i]));
    /* Writing notes brings a warning about #line directives. */
    if (job->compiler.major >= 12)
        words_add(job->arena, &job->flags, "-Wno-coverage-invalid-line-number");
}

/* For `-c x.c -o y.o`, the commonest command by far, the stem is known to be y. That saves two
 * starts of the wrapper. NULL for any other command. */
static const char *find_simple_stem(Arena *arena, const Invocation *invocation)
{
    const char *object = invocation->output_name;

    if (invocation->action != ACTION_COMPILE || invocation->sources.count != 1 ||
        invocation->outputs.count != 1 || !object ||
        !text_matches(path_name(object), LIST("[!.]*.o")))
        return NULL;
    for (size_t i = 0; i < invocation->arguments.count; i++)
        if (text_matches(invocation->arguments.items[i],
                         LIST("-*dumpdir*", "-*dumpbase*", "-*save-temps*", "-*specs*", "@*")))
            return NULL;
    return arena_text_n(arena, object, strlen(object) - strlen(".o"));
}

bool gcc_add_flags(Job *job, Error *error)
{
    Arena *arena = job->arena;
    const char *own_wrapper = job->invocation.gcc_wrapper;

    if (job->exchange.mode == MODE_USE && job->exchange.profile_kind != PROFILE_GCC)
        return true;
    add_mode_flags(job);
    if (!gcc_ask_for_remarks(job, error))
        return false;
    if (!job->invocation.sources.count)
        return true;

    /* A cache hit would bring no notes. */
    words_add(arena, &job->environment, "CCACHE_DISABLE=1");
    job_preload(job, WHOLE_NOTES_NAME);
    job->simple_stem = find_simple_stem(arena, &job->invocation);
    if (job->simple_stem)
        return true;
    words_add(arena, &job->environment, arena_format(arena, JOB_VARIABLE "=%s", job->folder));
    words_add_all(
        arena, &job->flags,
        LIST("-wrapper", arena_format(arena, "%s/" WRAPPER_NAME "," GCC_STAGE_OPTION "%s%s",
                                      job->exchange.folder, own_wrapper ? "," : "",
                                      own_wrapper ? own_wrapper : "")));
    return json_write_file(path_join(arena, job->folder, "job.json"),
                           json_pack("{so si si}", "sources", json_words(&job->invocation.sources),
                                     "major", job->compiler.major, "minor", job->compiler.minor),
                           error);
}

bool gcc_collect(Job *job, Error *error)
{
    return exchange_gather(job->folder, "sighting.json", job->sightings, error) &&
           gcc_read_remarks(job, error);
}
