/* Each thread adds the files that it takes to a sum of its own, and the sums are joined at the end.
 * The threads share nothing but the number of the next file. */
#include "format/sources.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "format/llvm.h"
#include "format/overlap.h"
#include "format/spool.h"
#include "format/spool_copies.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Each thread holds all the names, and memory runs short of bandwidth before this. */
enum { MOST_DEFAULT_THREADS = 8, MOST_THREADS = 256 };

static const double status_seconds = 0.2;

typedef struct {
    const Sources *sources;
    const Loading *loading;
    atomic_size_t next;
    atomic_bool failed;
} Queue;

typedef struct {
    size_t source, serial;
    const char *text;
} Warning;

typedef struct {
    Queue *queue;
    pthread_t thread;
    bool is_caller, failed;
    Sum *sum;
    size_t source, read, skipped;
    Arena arena;
    ARRAY(Warning) warnings;
    Error error;
} Worker;

static bool add_source(Arena *arena, Sources *sources, Source source, Error *error)
{
    Source *added = ARRAY_ADD(arena, sources);

    if (added)
        *added = source;
    return arena_check(arena, error);
}

/* The first that is a profile by its contents, or NULL. */
static const char *find_other_profile(const Words *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        uint8_t start[16];
        Bytes bytes = {start, file_peek(paths->items[i], start, sizeof start)};

        if (llvm_indexed_recognize(bytes))
            return paths->items[i];
    }
    return NULL;
}

bool sources_add(Arena *arena, Sources *sources, const char *path, Weight weight,
                 const Progress *progress, Error *error)
{
    size_t before = sources->count;
    Words paths = {0};

    if (!file_is_folder(path)) {
        path = arena_text(arena, path);
        return spools_meet_file(arena, &sources->spools, path, progress, error) &&
               (spool_is_mark(path) ||
                add_source(arena, sources, (Source){path, path_name(path), weight}, error));
    }
    if (!spools_list(arena, &sources->spools, path, (FolderFilter){.links = true, .vanished = true},
                     progress, &paths, error))
        return false;
    for (size_t i = 0; i < paths.count; i++) {
        const char *found = paths.items[i], *name = found + strlen(path);

        /* A link such as "latest" may lead to runs that are there already. */
        if (file_is_folder(found))
            progress_tell(progress, PROGRESS_WARNING,
                          "passed over %s, a link to a folder; name it to add it", found);
        else if ((text_matches(found, LIST("*.profraw", "*.profdata", "*.proftext", "*.gcda")) ||
                  spool_has_suffix(found) || llvm_is_raw_file(found)) &&
                 !add_source(arena, sources, (Source){found, name + strspn(name, "/"), weight},
                             error))
            return false;
    }
    if (sources->count > before)
        return true;

    const char *unnamed = find_other_profile(&paths);
    error_set(error, ERROR_FAILED,
              "the folder %s holds no .profraw, .profdata, .proftext or .gcda file, and no .hraw "
              "or .hlive",
              path);
    if (unnamed)
        error_append(error, ". Files with other names are read only if you name them, as in `%s`",
                     unnamed);
    else
        spools_explain_empty(arena, &sources->spools, path, error);
    return false;
}

static void keep_warning(void *context, ProgressKind kind, const char *text)
{
    Worker *worker = context;
    Warning *warning = ARRAY_ADD(&worker->arena, &worker->warnings);

    (void)kind;
    if (warning)
        *warning =
            (Warning){worker->source, worker->warnings.count, arena_text(&worker->arena, text)};
}

static bool add_file(Worker *worker, Input *input)
{
    const Loading *loading = worker->queue->loading;
    Progress progress = {.tell = keep_warning, .context = worker};

    if (!progress_check(loading->progress, &worker->error))
        return false;
    if (profile_read_into(&worker->queue->sources->items[worker->source], input, &progress,
                          worker->sum, &worker->error)) {
        worker->read++;
        return true;
    }
    spool_explain_denial(worker->queue->sources->items[worker->source].path, &worker->error);
    if (!loading->skip_bad || worker->error.code != ERROR_FAILED)
        return false;
    progress_tell(&progress, PROGRESS_WARNING, "skipped %s", worker->error.message);
    worker->skipped++;
    return true;
}

static void *work(void *context)
{
    Worker *worker = context;
    Queue *queue = worker->queue;
    Input input = {.may_map = queue->loading->map_files};
    double told = clock_seconds();

    while (!queue->failed) {
        worker->source = queue->next++;
        if (worker->source >= queue->sources->count)
            break;
        if (worker->is_caller && clock_seconds() - told > status_seconds) {
            progress_tell(queue->loading->progress, PROGRESS_STATUS, "file %zu of %zu",
                          worker->source + 1, queue->sources->count);
            told = clock_seconds();
        }
        if (!add_file(worker, &input)) {
            worker->failed = true;
            queue->failed = true;
        }
    }
    input_free(&input);
    batch_free(&worker->sum->batch);
    return NULL;
}

static int compare_warnings(const void *left, const void *right)
{
    const Warning *a = left, *b = right;

    return a->source != b->source ? COMPARE(a->source, b->source) : COMPARE(a->serial, b->serial);
}

static bool pass_on_warnings(Worker *workers, size_t count, const Progress *progress, Error *error)
{
    Buffer all = {0};
    bool ok = true;

    for (size_t i = 0; i < count; i++) {
        buffer_add(&all, workers[i].warnings.items, workers[i].warnings.count * sizeof(Warning));
        ok = ok && arena_check(&workers[i].arena, error);
    }
    ok = ok && (!all.exhausted || FAIL_MEMORY(error));
    if (ok && all.size)
        qsort(all.data, BUFFER_COUNT(&all, Warning), sizeof(Warning), compare_warnings);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&all, Warning); i++)
        progress_tell(progress, PROGRESS_WARNING, "%s", BUFFER_ITEMS(&all, Warning)[i].text);
    buffer_free(&all);
    return ok;
}

static bool join_results(Worker *workers, size_t count, Loading *loading, Error *error)
{
    const Worker *first_failed = NULL;

    for (size_t i = 0; i < count; i++) {
        loading->files_read += workers[i].read;
        loading->files_skipped += workers[i].skipped;
        if (workers[i].failed && (!first_failed || workers[i].source < first_failed->source))
            first_failed = &workers[i];
    }
    if (!pass_on_warnings(workers, count, loading->progress, error))
        return false;
    if (first_failed) {
        *error = first_failed->error;
        return false;
    }
    for (size_t i = 1; i < count; i++)
        if (!sum_absorb(workers[0].sum, workers[i].sum, error))
            return false;
    return true;
}

static size_t choose_threads(const Loading *loading, size_t files)
{
    size_t threads = loading->threads;
    cpu_set_t processors;

    if (!threads && sched_getaffinity(0, sizeof processors, &processors) == 0) {
        threads = (size_t)CPU_COUNT(&processors);
        threads = threads < MOST_DEFAULT_THREADS ? threads : MOST_DEFAULT_THREADS;
    }
    threads = threads < MOST_THREADS ? threads : MOST_THREADS;
    threads = threads < files ? threads : files;
    return threads ? threads : 1;
}

bool sources_sum(const Sources *sources, Loading *loading, Sum *sum, Error *error)
{
    Arena arena = {0};
    Sources unique;
    Queue queue = {.sources = &unique, .loading = loading};
    size_t wanted = choose_threads(loading, sources->count), count = 1;
    Worker *workers = arena_alloc(&arena, wanted, sizeof *workers);

    losses_tell(&sources->spools.losses, loading->progress);
    if (!spool_drop_copies(&arena, sources, loading->progress, &unique, error) ||
        !overlap_drop_contained(&unique, loading, error)) {
        arena_free(&arena);
        return false;
    }
    /* If no more threads can be had, those that started do the work. */
    for (; count < wanted; count++) {
        Worker *worker = &workers[count];

        worker->queue = &queue;
        worker->sum = arena_alloc(&arena, 1, sizeof(Sum));
        if (!worker->sum || pthread_create(&worker->thread, NULL, work, worker) != 0)
            break;
    }
    workers[0].queue = &queue;
    workers[0].sum = sum;
    workers[0].is_caller = true;
    work(&workers[0]);
    for (size_t i = 1; i < count; i++)
        pthread_join(workers[i].thread, NULL);

    bool ok = join_results(workers, count, loading, error);
    for (size_t i = 0; i < count; i++) {
        if (i)
            sum_free(workers[i].sum);
        arena_free(&workers[i].arena);
    }
    arena_free(&arena);
    return ok;
}

bool profile_load(const char *path, const Progress *progress, Profile *profile, Error *error)
{
    Arena arena = {0};
    Sources sources = {0};
    Sum sum = {0};
    bool ok = sources_add(&arena, &sources, path, WEIGHT_ONE, progress, error) &&
              sources_sum(&sources, &(Loading){.threads = 1, .progress = progress}, &sum, error) &&
              sum_finish(&sum, progress, profile, error);

    sum_free(&sum);
    arena_free(&arena);
    return ok;
}
