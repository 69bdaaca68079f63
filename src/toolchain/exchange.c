#include "toolchain/exchange.h"

#include "analysis/applied.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/names.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* LD_PRELOAD and GCC's -wrapper split their values at these; '%' is special in profile paths. */
static const char separators[] = " :,%";

const char *build_mode_name(BuildMode mode, bool sample, bool coverage)
{
    static const char *const names[] = {"plain", "instrument", "use"};

    return sample ? "sample" : coverage ? "coverage" : names[mode];
}

const char *exchange_path(Arena *arena, const Exchange *exchange, const char *name)
{
    return path_join(arena, exchange->folder, name);
}

const char *exchange_lasting_folder(const Exchange *exchange)
{
    return exchange->compiler_cache ? exchange->compiler_cache : exchange->folder;
}

bool helpers_locate(Arena *arena, const char **folder, Error *error)
{
    char self[PATH_MAX];

    if (!realpath("/proc/self/exe", self))
        return FAIL_ERRNO(error, "cannot find Hone's own files through /proc/self/exe");

    *folder = path_absolute(arena, path_folder(arena, self), "../libexec/hone");
    return (file_exists(path_join(arena, *folder, WRAPPER_NAME)) &&
            file_exists(path_join(arena, *folder, INTERCEPTOR_NAME))) ||
           FAIL(error,
                "%s lacks " WRAPPER_NAME " or " INTERCEPTOR_NAME
                "; keep bin/ and libexec/ together, or build Hone again",
                *folder);
}

static bool link_into(Arena *arena, const Exchange *exchange, const char **path, Error *error)
{
    const char *link = exchange_path(arena, exchange, path_name(*path));

    if (symlink(*path, link) != 0)
        return FAIL_ERRNO(error, "cannot create %s", link);
    *path = link;
    return true;
}

/* CC may be a link with a name of its own. A script is left alone, since what it runs is seen. */
static const char *extra_compiler_names(Arena *arena)
{
    const char *names = "/";

    for (const char *const *variable = LIST("CC", "CXX"); *variable; variable++) {
        const char *value = getenv(*variable);
        const char *program =
            value ? path_search(arena, arena_text_n(arena, value, strcspn(value, " "))) : NULL;
        char real_path[PATH_MAX];

        if (program && realpath(program, real_path) && is_compiler_name(path_name(real_path)))
            names = arena_format(arena, "%s%s/", names, path_name(program));
    }
    return names;
}

static void add_variables(Arena *arena, const Exchange *exchange, const char *interceptor,
                          Words *environment)
{
    const char *preload = getenv("LD_PRELOAD"), *sanitizer = getenv("ASAN_OPTIONS");

    words_add_all(
        arena, environment,
        LIST(arena_format(arena, BUILD_VARIABLE "=%s", exchange->folder),
             arena_format(arena, NAMES_VARIABLE "=%s", extra_compiler_names(arena)),
             arena_format(arena, "LD_PRELOAD=%s:%s", interceptor, preload ? preload : ""),
             /* A sanitized program that the build runs would refuse to start after a preload. */
             arena_format(arena, "ASAN_OPTIONS=verify_asan_link_order=0:%s",
                          sanitizer ? sanitizer : "")));
    /* Generators that the build compiles and runs are no training, and must leave no litter. */
    if (exchange->sample || exchange->mode == MODE_INSTRUMENT)
        words_add(arena, environment, "HONE_PROFILE_DIR");
    if (exchange->mode == MODE_INSTRUMENT)
        words_add_all(
            arena, environment,
            LIST(arena_format(arena, "LLVM_PROFILE_FILE=%s/unwanted/%%m", exchange->folder),
                 arena_format(arena, "GCOV_PREFIX=%s/unwanted", exchange->folder)));
}

#define FLAG_SETTINGS(X) X(sample) X(coverage) X(prune) X(lto) X(rust) X(bolt_watches)
#define TEXT_SETTINGS(X)                                                                           \
    X(helpers)                                                                                     \
    X(directory)                                                                                   \
    X(bolt)                                                                                        \
    X(bolt_counts) X(profile_digest) X(map_digest) X(workloads) X(prediction) X(compiler_cache)

static json_t *settings_to_json(const Exchange *exchange)
{
    json_t *json = json_pack("{si si}", "mode", (int)exchange->mode, "profile_kind",
                             (int)exchange->profile_kind);

#define PUT_FLAG(name) json_object_set_new(json, #name, json_boolean(exchange->name));
#define PUT_TEXT(name) json_object_set_new(json, #name, json_text(exchange->name));
    FLAG_SETTINGS(PUT_FLAG)
    TEXT_SETTINGS(PUT_TEXT)
    return json;
}

static void settings_from_json(Arena *arena, const json_t *json, Exchange *exchange)
{
    exchange->mode = (BuildMode)json_get_integer(json, "mode");
    exchange->profile_kind = (ProfileKind)json_get_integer(json, "profile_kind");
#define GET_FLAG(name) exchange->name = json_get_flag(json, #name);
#define GET_TEXT(name) exchange->name = json_to_text(arena, json_object_get(json, #name));
    FLAG_SETTINGS(GET_FLAG)
    TEXT_SETTINGS(GET_TEXT)
}

bool exchange_create(Arena *arena, Exchange *exchange, Words *environment, Error *error)
{
    const char *parent = getenv("TMPDIR");

    if (getenv(BUILD_VARIABLE))
        return FAIL(error, "this command already runs inside a build that Hone wraps; "
                           "take the inner `hone build` out");
    if (!helpers_locate(arena, &exchange->helpers, error))
        return false;

    const char *wrapper = path_join(arena, exchange->helpers, WRAPPER_NAME);
    const char *interceptor = path_join(arena, exchange->helpers, INTERCEPTOR_NAME);
    const char *whole_notes = path_join(arena, exchange->helpers, WHOLE_NOTES_NAME);
    const char *whole_lines = path_join(arena, exchange->helpers, WHOLE_LINES_NAME);
    if (!folder_create_temporary(arena, parent && strpbrk(parent, separators) ? "/tmp" : NULL,
                                 "hone-build", &exchange->folder, error) ||
        !link_into(arena, exchange, &wrapper, error) ||
        !link_into(arena, exchange, &whole_lines, error) ||
        !link_into(arena, exchange, &whole_notes, error) ||
        (strpbrk(interceptor, separators) && !link_into(arena, exchange, &interceptor, error)))
        return false;
    add_variables(arena, exchange, interceptor, environment);
    return arena_check(arena, error) &&
           folder_create(exchange_path(arena, exchange, "jobs"), error) &&
           folder_create(exchange_path(arena, exchange, "profile"), error) &&
           json_write_file(exchange_path(arena, exchange, "settings.json"),
                           settings_to_json(exchange), error);
}

bool exchange_open(Arena *arena, Exchange *exchange, Error *error)
{
    *exchange = (Exchange){.folder = getenv(BUILD_VARIABLE)};
    if (!exchange->folder)
        return FAIL(error, "this program works only inside `hone build`");

    json_t *settings = json_read_file(exchange_path(arena, exchange, "settings.json"), error);
    if (!settings)
        return false;
    settings_from_json(arena, settings, exchange);
    json_decref(settings);
    /* The build itself may delete the store, as `git clean` does. */
    if (!file_is_folder(exchange->compiler_cache))
        exchange->compiler_cache = NULL;
    return arena_check(arena, error);
}

bool exchange_keep_input(Arena *arena, const Exchange *exchange, const char *prefix,
                         const char *suffix, Bytes contents, const char **path, Error *error)
{
    /* Older than any link, but not the time that marks a stale file. */
    const int64_t long_ago_ns = 1000000000;

    *path = arena_format(arena, "%s/%s-%s%s", exchange_lasting_folder(exchange), prefix,
                         digest_bytes(contents).hex, suffix);
    return arena_check(arena, error) &&
           (file_exists(*path) ||
            (file_write(*path, contents, error) && file_set_modified(*path, long_ago_ns, error)));
}

bool exchange_add_job(Arena *arena, const Exchange *exchange, const char **job, Error *error)
{
    const char *parent = exchange_path(arena, exchange, "jobs");
    const char *prefix = arena_format(arena, "%020.6f", clock_seconds());

    return arena_check(arena, error) && folder_create_temporary(arena, parent, prefix, job, error);
}

bool exchange_gather(const char *folder, const char *name, json_t *records, Error *error)
{
    Arena arena = {0};
    Words paths = {0};
    bool ok = folder_list(&arena, folder, (FolderFilter){.lenient = true}, &paths, error);

    for (size_t i = 0; ok && i < paths.count; i++) {
        if (!text_equal(path_name(paths.items[i]), name))
            continue;

        json_t *record = json_read_file(paths.items[i], error);
        ok = record && (json_array_append_new(records, record) == 0 || FAIL_MEMORY(error));
    }
    arena_free(&arena);
    return ok;
}

/* Takes over the descriptor, which may be a failed call's result. */
static bool move_descriptor(int descriptor, int to)
{
    if (descriptor < 0 || dup2(descriptor, to) < 0)
        return false;
    if (descriptor != to)
        close(descriptor);
    return true;
}

bool exchange_open_steady(const char *path, Error *error)
{
    return move_descriptor(open(path, O_RDONLY), STEADY_DESCRIPTOR) ||
           FAIL_ERRNO(error, "cannot open %s as " STEADY_PATH, path);
}

bool exchange_open_listing(Error *error)
{
    return move_descriptor(memfd_create("hone-listing", 0), LISTING_DESCRIPTOR) ||
           FAIL_ERRNO(error, "cannot create a file in memory as " LISTING_PATH);
}

bool exchange_open_remarks(Error *error)
{
    return move_descriptor(memfd_create("hone-remarks", 0), REMARKS_DESCRIPTOR) ||
           FAIL_ERRNO(error, "cannot create a file in memory as " REMARKS_PATH);
}

json_t *sighting_new(size_t files, const char *source)
{
    return json_pack("{sI so s[] s[] s[] s[]}", "files", (json_int_t)files, "source",
                     json_text(source), "uncounted", "compiled", "applied", "carried");
}

static void add_numbers(json_t *array, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer((json_int_t)numbers[i]));
}

void sighting_add_compiled(json_t *sighting, size_t unit, uint64_t id)
{
    add_numbers(json_object_get(sighting, "compiled"), (uint64_t[]){unit, id}, 2);
}

void sighting_add_applied(json_t *sighting, size_t unit, uint64_t id, uint64_t hash)
{
    add_numbers(json_object_get(sighting, "applied"), (uint64_t[]){unit, id, hash}, 3);
}

void sighting_add_uncounted(json_t *sighting, uint64_t id, const char *symbol, const char *file,
                            uint64_t hash)
{
    uint64_t signs[SIGN_COUNT];

    function_signs(id, symbol, file, hash, signs);
    add_numbers(json_object_get(sighting, "uncounted"), signs, SIGN_COUNT);
}

void sighting_add_carried(json_t *sighting, uint64_t loose_key, bool changed)
{
    add_numbers(json_object_get(sighting, "carried"), (uint64_t[]){loose_key, changed}, 2);
}
