/* Instrumenting and applying a profile with GCC. The driver is told to run its programs through
 * the wrapper again, so that each source gets counts and notes of its own even when one command
 * compiles several, and so that the paths that GCC hashes are seen rather than guessed. */
#include "toolchain/job.h"

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/provenance.h"
#include "toolchain/gcc_fit.h"
#include "toolchain/names.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define JOB_VARIABLE "HONE_JOB"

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
    for (size_t i = 0; i < COUNT_OF(optimizer_warnings); i++)
        words_add(job->arena, &job->flags,
                  arena_format(job->arena, "-Wno-error=%s", optimizer_warnings[i]));
    /* Writing notes brings a warning about #line directives. */
    if (job->compiler.major >= 12)
        words_add(job->arena, &job->flags, "-Wno-coverage-invalid-line-number");
}

bool gcc_add_flags(Job *job, Error *error)
{
    Arena *arena = job->arena;
    const char *own_wrapper = job->invocation.gcc_wrapper;

    if (job->exchange.mode == MODE_USE && job->exchange.profile_kind != PROFILE_GCC)
        return true;
    add_mode_flags(job);
    if (!job->invocation.sources.count)
        return true;

    /* A cache hit would skip the stage. */
    words_add_all(arena, &job->environment,
                  LIST("CCACHE_DISABLE=1", arena_format(arena, JOB_VARIABLE "=%s", job->folder)));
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
    return exchange_gather(job->folder, "sighting.json", job->sightings, error);
}

/* One run of cc1 or cc1plus. */
typedef struct {
    Arena *arena;
    Exchange exchange;
    Compiler compiler;
    Words argv;
    UnitPaths paths;
    const char *folder;
    bool repeatable;
} Stage;

static const char *value_after(const char *const *argv, const char *option)
{
    const char *value = NULL;

    for (; argv[0] && argv[1]; argv++)
        if (text_equal(argv[0], option))
            value = argv[1];
    return value;
}

static bool makes_code(const char *const *argv)
{
    bool is_compiler = false;

    for (; *argv; argv++) {
        if (text_matches(*argv, LIST("-E", "--output-pch*")))
            return false;
        is_compiler |= text_matches(*argv, LIST("*/cc1", "*/cc1plus", "*/cc1obj", "*/cc1objplus"));
    }
    return is_compiler;
}

/* What GCC calls the aux name: the base of the files that go with the object. */
static const char *find_stem(Arena *arena, const char *const *argv)
{
    const char *folder = value_after(argv, "-dumpdir"), *base = value_after(argv, "-dumpbase");
    const char *extension = value_after(argv, "-dumpbase-ext");

    if (!base)
        return "gccaux";

    size_t length = strlen(base);
    if (extension && text_ends_with(base, extension))
        length -= strlen(extension);
    return arena_format(arena, "%s%.*s", folder && !strchr(base, '/') ? folder : "", (int)length,
                        base);
}

static const char *find_source(Arena *arena, const char *const *argv, const Words *sources,
                               const char *stem)
{
    for (; *argv; argv++)
        if (words_contain(sources, *argv))
            return *argv;
    /* With -save-temps the input is a preprocessed copy. */
    for (size_t i = 0; i < sources->count; i++)
        if (text_ends_with(stem, path_stem(arena, sources->items[i])))
            return sources->items[i];
    return sources->count ? sources->items[0] : "";
}

static bool open_stage(Stage *stage, const char *const *argv, Error *error)
{
    Arena *arena = stage->arena;
    const char *job_folder = getenv(JOB_VARIABLE);

    if (!exchange_open(arena, &stage->exchange, error))
        return false;
    if (!job_folder)
        return FAIL(error, "the compiler dropped " JOB_VARIABLE " from the environment");

    json_t *job = json_read_file(path_join(arena, job_folder, "job.json"), error);
    if (!job)
        return false;
    Words sources = json_get_words(arena, job, "sources");
    stage->compiler.major = (int)json_get_integer(job, "major");
    stage->compiler.minor = (int)json_get_integer(job, "minor");
    json_decref(job);

    /* Like GCC, this trusts PWD, links and all. */
    char *directory = get_current_dir_name();
    if (!directory)
        return FAIL_ERRNO(error, "cannot find the current folder");
    stage->paths.directory = arena_text(arena, directory);
    free(directory);
    stage->paths.stem = find_stem(arena, argv);
    stage->paths.source = find_source(arena, argv, &sources, stage->paths.stem);
    stage->repeatable = !text_equal(value_after(argv, "-o"), "-");

    if (!folder_create_temporary(arena, job_folder, "stage", &stage->folder, error) ||
        !exchange_open_steady(stage->folder, error) || !exchange_open_listing(error))
        return false;

    words_add_all(arena, &stage->argv, argv);
    words_add_all(arena, &stage->argv, LIST("-ftest-coverage", ("-fprofile-note=" LISTING_PATH)));
    return arena_check(arena, error);
}

static bool compile(const Stage *stage, const char *err_path, int *status, Error *error)
{
    ChildResult result = {.status = 1};
    bool ok = arena_check(stage->arena, error) &&
              child_run(&(Child){.argv = stage->argv.items, .err_path = err_path}, &result, error);

    *status = result.status;
    return ok;
}

static bool instrument(Stage *stage, json_t *sighting, int *status, Error *error)
{
    const char *notes_path = path_join(stage->arena, stage->folder, "notes");
    Bytes notes;

    if (!compile(stage, NULL, status, error) ||
        !file_read(stage->arena, LISTING_PATH, &notes, error))
        return false;
    if (*status || !notes.size)
        return true;
    json_object_set_new(sighting, "notes", json_text(notes_path));
    json_object_set_new(sighting, "paths", unit_paths_to_json(&stage->paths));
    return file_write(notes_path, notes, error);
}

/* Where -fprofile-use=FOLDER makes GCC look. */
static const char *place_counts(Stage *stage)
{
    Arena *arena = stage->arena;
    const UnitPaths *paths = &stage->paths;
    const char *name = paths->stem;

    words_add(arena, &stage->argv, "-fprofile-use=" STEADY_PATH);
    if (*name != '/')
        name = gcc_mangle(arena, arena_format(arena, "%s/%s", paths->directory, paths->stem));
    if (*name != '/' && strlen(name) + strlen(GCDA_SUFFIX) > NAME_MAX) {
        words_add(arena, &stage->argv,
                  arena_format(arena, "-fprofile-prefix-path=%s", paths->directory));
        name = gcc_mangle(arena, paths->stem);
    }
    return arena_format(arena, "%s/%s" GCDA_SUFFIX, stage->folder, name);
}

static bool read_notes(const Stage *stage, ProgramMap *map, Error *error)
{
    Bytes notes;

    return (file_read(&map->arena, LISTING_PATH, &notes, error) &&
            (!notes.size || gcno_read(notes, map, error))) ||
           FAIL_IN(error, "GCC's notes on %s", stage->paths.source);
}

/* Compiles with the ids that the static functions are expected to have. The compiler's notes then
 * show the true ones; if they differ, it compiles once more. */
static bool compile_fitted(Stage *stage, GccFit *fit, ProgramMap *map, json_t *sighting,
                           int *status, Error *error)
{
    const char *counts_path = place_counts(stage);

    if (!gcc_fit_open(fit, &stage->exchange, &stage->compiler, &stage->paths, error) ||
        (fit->found && !gcc_fit_write(fit, counts_path, error)) ||
        !compile(stage, NULL, status, error))
        return false;
    if (*status || !fit->found)
        return true;
    if (!read_notes(stage, map, error) || !gcc_fit_match(fit, map, error))
        return false;
    if (stage->repeatable && gcc_fit_correct(fit, map)) {
        const char *log_path = path_join(stage->arena, stage->folder, "stderr");
        Bytes log;

        /* The user has seen the warnings once. */
        if (!gcc_fit_write(fit, counts_path, error) || !compile(stage, log_path, status, error))
            return false;
        if (*status)
            return file_read(stage->arena, log_path, &log, error) && FAIL(error, "%s", log.data);
    }
    gcc_fit_report(fit, map, sighting);
    return true;
}

static bool apply(Stage *stage, json_t *sighting, int *status, Error *error)
{
    GccFit fit = {0};
    ProgramMap map = {0};
    bool ok = compile_fitted(stage, &fit, &map, sighting, status, error);

    program_map_free(&map);
    gcc_fit_free(&fit);
    return ok;
}

bool gcc_run_stage(Arena *arena, const char *const *argv, int *status, Error *error)
{
    Stage stage = {.arena = arena};

    if (!makes_code(argv))
        return child_become(&(Child){.argv = argv}, error);
    if (!open_stage(&stage, argv, error))
        return false;

    json_t *sighting = sighting_new(1);
    bool ok = stage.exchange.mode == MODE_INSTRUMENT ? instrument(&stage, sighting, status, error)
                                                     : apply(&stage, sighting, status, error);
    ok = ok && json_write_file(path_join(arena, stage.folder, "sighting.json"),
                               json_incref(sighting), error);
    json_decref(sighting);
    return ok;
}
