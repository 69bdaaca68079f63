/* GCC compiling one source: it gets that source's counts, and its notes are kept or checked. This
 * runs around the driver for a simple command, and otherwise around the compiler proper. */
#include "toolchain/job.h"

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/provenance.h"
#include "toolchain/gcc_fit.h"
#include "toolchain/source_prints.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    Exchange exchange;
    Compiler compiler;
    Child command;
    Words argv; /* the command's, with more flags */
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

    stage->command = (Child){.argv = argv};
    stage->paths.stem = find_stem(arena, argv);
    stage->paths.source = find_source(arena, argv, &sources, stage->paths.stem);
    stage->repeatable = !text_equal(value_after(argv, "-o"), "-");
    return folder_create_temporary(arena, job_folder, "stage", &stage->folder, error);
}

static bool compile(const Stage *stage, const char *err_path, int *status, Error *error)
{
    ChildResult result = {.status = 1};
    Child child = stage->command;

    child.argv = stage->argv.items;
    child.err_path = err_path;

    bool ok = arena_check(stage->arena, error) && child_run(&child, &result, error);

    *status = result.status;
    return ok;
}

/* The user has seen the warnings once. */
static bool compile_again(Stage *stage, int *status, Error *error)
{
    const char *log_path = path_join(stage->arena, stage->folder, "stderr");
    Bytes log;

    return compile(stage, log_path, status, error) &&
           (!*status ||
            (file_read(stage->arena, log_path, &log, error) && FAIL(error, "%s", log.data)));
}

static bool read_notes(const Stage *stage, Bytes *notes, ProgramMap *map, Error *error)
{
    if (!file_read(&map->arena, LISTING_PATH, notes, error) ||
        (notes->size && !gcno_read(*notes, map, error)))
        return FAIL_IN(error, "GCC's notes on %s", stage->paths.source);
    return true;
}

static bool keep_notes(Stage *stage, Bytes notes, const ProgramMap *map, json_t *sighting,
                       Error *error)
{
    const char *path = path_join(stage->arena, stage->folder, "notes");
    Buffer out = {0};

    json_object_set_new(sighting, "notes", json_text(path));
    json_object_set_new(sighting, "paths", unit_paths_to_json(&stage->paths));
    buffer_add(&out, notes.data, notes.size);
    gcno_write_fingerprints(map, &out);
    notes = buffer_into_bytes(&out, stage->arena);
    return arena_check(stage->arena, error) && file_write(path, notes, error);
}

/* The loader calls the resolver of an ifunc, such as the one behind `target_clones`, before
 * thread-local storage works. GCC counts the targets of calls through such storage, even
 * there, and the program dies as it starts. It can be kept from it only for a whole file. */
static bool needs_plain_resolvers(const Stage *stage, const ProgramMap *map, bool names_ifunc)
{
    if (!stage->repeatable)
        return false;
    for (size_t i = 0; i < map->functions.count; i++)
        if (text_ends_with(map->functions.items[i].name, ".resolver"))
            return true;
    return names_ifunc;
}

static bool compile_counting(Stage *stage, Bytes *notes, ProgramMap *map, int *status, Error *error)
{
    if (!compile(stage, NULL, status, error) || (!*status && !read_notes(stage, notes, map, error)))
        return false;
    if (*status || !needs_plain_resolvers(stage, map, source_prints_add(map, &stage->paths)))
        return true;
    words_add_all(stage->arena, &stage->argv, LIST("-fno-profile-values", "-fno-vpt"));
    program_map_free(map);
    if (!compile_again(stage, status, error) || !read_notes(stage, notes, map, error))
        return false;
    source_prints_add(map, &stage->paths);
    return true;
}

static bool instrument(Stage *stage, json_t *sighting, int *status, Error *error)
{
    ProgramMap map = {0};
    Bytes notes = {0};
    bool ok = compile_counting(stage, &notes, &map, status, error) &&
              arena_check(&map.arena, error) &&
              (!notes.size || keep_notes(stage, notes, &map, sighting, error));

    program_map_free(&map);
    return ok;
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

/* Compiles with the ids that the static functions are expected to have. The compiler's notes then
 * show the true ones, and what was edited; if that changes the counts, it compiles once more. */
static bool compile_fitted(Stage *stage, GccFit *fit, ProgramMap *map, Carrying *carrying,
                           json_t *sighting, int *status, Error *error)
{
    const char *counts_path = place_counts(stage);
    bool carries = stage->exchange.map_digest && stage->repeatable;
    Bytes notes;

    if (!gcc_fit_open(fit, &stage->exchange, &stage->compiler, &stage->paths, error) ||
        (fit->found && !gcc_fit_write(fit, counts_path, error)) ||
        !compile(stage, NULL, status, error))
        return false;
    if (*status)
        return true;
    if (!read_notes(stage, &notes, map, error))
        return false;
    if (carries)
        source_prints_add(map, &stage->paths);
    if (!arena_check(&map->arena, error) || (fit->found && !gcc_fit_match(fit, map, error)) ||
        (carries && !carrying_for_gcc(carrying, &stage->exchange, map, &stage->paths, error)))
        return false;

    bool again = fit->found && stage->repeatable && gcc_fit_correct(fit, map);
    again |= gcc_fit_adopt(fit, map, carrying, sighting);
    if (again && !(gcc_fit_write(fit, counts_path, error) && compile_again(stage, status, error)))
        return false;
    if (fit->found)
        gcc_fit_report(fit, map, sighting);
    gcc_fit_report_uncounted(fit, map, sighting);
    return true;
}

static bool apply(Stage *stage, json_t *sighting, int *status, Error *error)
{
    GccFit fit = {0};
    ProgramMap map = {0};
    Carrying carrying = {0};
    bool ok = compile_fitted(stage, &fit, &map, &carrying, sighting, status, error);

    carrying_free(&carrying);
    program_map_free(&map);
    gcc_fit_free(&fit);
    return ok;
}

static bool run_stage(Stage *stage, json_t *sighting, int *status, Error *error)
{
    /* Like GCC, this trusts PWD, links and all. */
    char *directory = get_current_dir_name();

    if (!directory)
        return FAIL_ERRNO(error, "cannot find the current folder");
    stage->paths.directory = arena_text(stage->arena, directory);
    free(directory);
    if (!exchange_open_steady(stage->folder, error) || !exchange_open_listing(error))
        return false;
    words_add_all(stage->arena, &stage->argv, stage->command.argv);
    words_add_all(stage->arena, &stage->argv,
                  LIST("-ftest-coverage", ("-fprofile-note=" LISTING_PATH)));
    return stage->exchange.mode == MODE_INSTRUMENT ? instrument(stage, sighting, status, error)
                                                   : apply(stage, sighting, status, error);
}

bool gcc_run_simple(Job *job, const Child *driver, int *status, Error *error)
{
    Stage stage = {.arena = job->arena,
                   .exchange = job->exchange,
                   .compiler = job->compiler,
                   .command = *driver,
                   .paths = {.source = job->invocation.sources.items[0], .stem = job->simple_stem},
                   .folder = job->folder,
                   .repeatable = true};
    json_t *sighting = sighting_new(1, stage.paths.source);

    return (json_array_append_new(job->sightings, sighting) == 0 || FAIL_MEMORY(error)) &&
           run_stage(&stage, sighting, status, error);
}

bool gcc_run_stage(Arena *arena, const char *const *argv, int *status, Error *error)
{
    Stage stage = {.arena = arena};

    if (!makes_code(argv))
        return child_become(&(Child){.argv = argv}, error);

    if (!open_stage(&stage, argv, error))
        return false;

    json_t *sighting = sighting_new(1, stage.paths.source);
    bool ok = run_stage(&stage, sighting, status, error) &&
              json_write_file(path_join(arena, stage.folder, "sighting.json"),
                              json_incref(sighting), error);
    json_decref(sighting);
    return ok;
}
