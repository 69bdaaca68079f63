#include "workflow/behavior.h"

#include "base/file.h"
#include "base/path.h"
#include "base/server.h"
#include "workflow/tokens.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STDOUT_PRODUCT, STDERR_PRODUCT, SERVER_PRODUCT, STREAMS };
enum { MOST_TEXT_BYTES = 4 * TRANSCRIPT_MOST_BYTES, QUOTED_BYTES = 100, RUNS_TO_SETTLE = 2 };

static int compare_products(const void *a, const void *b)
{
    return strcmp(((const Product *)a)->name, ((const Product *)b)->name);
}

static const Product *find_file(const Behavior *behavior, const Product *like)
{
    return bsearch(like, behavior->products.items + STREAMS, behavior->products.count - STREAMS,
                   sizeof *like, compare_products);
}

bool behavior_writes(const Behavior *behavior, const char *name)
{
    return find_file(behavior, &(Product){.name = name});
}

/* Only the second run tells whether a file is added to. A later one may follow a faulty build that
 * cut the file short. */
static bool may_be_appended(const Behavior *reference, const Product *product)
{
    return product->appended || (!reference->reruns && product->text.data);
}

void behavior_note_files(Behavior *reference)
{
    for (size_t i = STREAMS; i < reference->products.count; i++) {
        Product *product = &reference->products.items[i];
        struct stat status;
        bool noted = may_be_appended(reference, product) && stat(product->path, &status) == 0 &&
                     digest_file(product->path, &product->digest_before, &(Error){0});

        product->size_before = noted ? (size_t)status.st_size : 0;
    }
}

static Bytes skip_earlier_runs(const Behavior *reference, Product *product, Bytes text)
{
    const Product *known = reference && product->is_file ? find_file(reference, product) : NULL;

    if (!known || !known->size_before || text.size <= known->size_before)
        return text;

    Digest start = digest_bytes((Bytes){text.data, known->size_before});
    product->appended = digest_equal(&start, &known->digest_before);
    return product->appended
               ? (Bytes){text.data + known->size_before, text.size - known->size_before}
               : text;
}

/* `room` is how much more text may be kept. */
static bool read_product(Arena *arena, const Behavior *reference, Product *product, size_t *room,
                         Error *error)
{
    struct stat status;
    Arena own = {0};
    Bytes text;

    if (!product->path)
        return true;
    if (stat(product->path, &status) != 0 || status.st_size > TRANSCRIPT_MOST_BYTES)
        return digest_file(product->path, &product->digest, error);

    bool ok = file_read(&own, product->path, &text, error);
    if (ok) {
        text = skip_earlier_runs(reference, product, text);
        product->digest = digest_bytes(text);
        product->empty = !text.size;
    }
    if (ok && text.size <= *room && transcript_fits(text) &&
        !(product->is_file && memchr(text.data, 0, text.size))) {
        product->text = (Bytes){arena_copy(arena, text.data, text.size, 1), text.size};
        *room -= text.size;
    }
    arena_free(&own);
    return ok && arena_check(arena, error);
}

static bool take_figure(Behavior *behavior, const Metric *metric, Product *product, Error *error)
{
    Arena arena = {0};
    Buffer places = {0};
    Bytes output = product->text;
    bool ok = (output.data || file_read(&arena, product->path, &output, error)) &&
              metric_read(metric, output, &behavior->figure, &places, error);

    product->figures.count = BUFFER_COUNT(&places, size_t);
    if (product->figures.count)
        product->figures.items = arena_copy(behavior->arena, places.data, places.size, 1);
    buffer_free(&places);
    arena_free(&arena);
    return ok && arena_check(behavior->arena, error);
}

/* Hone's own output may be going to a file in the project. */
static bool is_our_output(const char *path)
{
    struct stat file, stream;

    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (stat(path, &file) == 0 && fstat(descriptor, &stream) == 0 &&
            file.st_dev == stream.st_dev && file.st_ino == stream.st_ino)
            return true;
    return false;
}

/* A workload may run the build system, whose records tell of Hone's builds. */
bool is_output_file(const char *path)
{
    return access(path, R_OK) == 0 && !is_our_output(path) &&
           !text_matches(path_name(path), LIST(".ninja_log", ".ninja_deps"));
}

static void add_product(Behavior *behavior, const char *name, const char *path)
{
    Product *product = ARRAY_ADD(behavior->arena, &behavior->products);

    if (product)
        *product = (Product){.name = name, path, behavior->products.count > STREAMS};
}

bool behavior_read(Arena *arena, const Child *command, const Metric *metric, const FileWatch *watch,
                   Behavior *behavior, Error *error)
{
    Words written = {0};
    size_t room = MOST_TEXT_BYTES;

    behavior->arena = arena;
    behavior->has_files = watch;
    add_product(behavior, "stdout", command->out_path);
    add_product(behavior, "stderr", command->err_path);
    add_product(behavior, "server output", command->server ? command->server->log_path : NULL);
    if (watch && !folder_list(arena, watch->directory,
                              (FolderFilter){.skip = watch->store_folder,
                                             .changed_since_ns = watch->since_ns,
                                             .lenient = true},
                              &written, error))
        return false;
    for (size_t i = 0; i < written.count; i++)
        if (is_output_file(written.items[i]))
            add_product(behavior, path_shorten(watch->directory, written.items[i]),
                        written.items[i]);

    Product *products = behavior->products.items;
    bool ok = arena_check(arena, error);
    for (size_t i = 0; ok && i < behavior->products.count; i++)
        ok = read_product(arena, watch ? watch->reference : NULL, &products[i], &room, error);
    return ok &&
           (!metric->pattern || (take_figure(behavior, metric, &products[STDERR_PRODUCT], error) &&
                                 take_figure(behavior, metric, &products[STDOUT_PRODUCT], error)));
}

static const Product *counterpart(const Behavior *reference, const Product *product,
                                  const Behavior *other)
{
    return product->is_file ? find_file(other, product)
                            : &other->products.items[product - reference->products.items];
}

static bool is_compared(const Product *product, const Behavior *other)
{
    return !product->varies && (!product->is_file || other->has_files);
}

static bool is_same(const Product *product, const Product *match)
{
    return match && digest_equal(&product->digest, &match->digest);
}

static bool can_compare_parts(const Product *product, const Product *match)
{
    return match && product->text.data && match->text.data;
}

static bool open_transcript(Arena *arena, Product *product, Error *error)
{
    if (product->transcript)
        return true;
    product->transcript = arena_alloc(arena, 1, sizeof *product->transcript);
    if (!product->transcript)
        return FAIL_MEMORY(error);
    if (!transcript_open(arena, product->text, product->transcript, error))
        return false;
    transcript_leave_out(product->transcript, product->figures.items, product->figures.count);
    return true;
}

/* Sets `learned` if more of the product has turned out to vary. */
static bool learn_product(Arena *arena, Product *product, const Product *match, bool *learned,
                          Error *error)
{
    if (match && match->appended && !product->appended) {
        product->appended = true;
        product->empty = false;
        product->digest = match->digest;
        product->text = match->text.data
                            ? (Bytes){arena_copy(arena, match->text.data, match->text.size, 1),
                                      match->text.size}
                            : (Bytes){0};
        product->transcript = NULL;
    }
    if (is_same(product, match))
        return !product->figures.count || !product->text.data ||
               open_transcript(arena, product, error);
    if (!can_compare_parts(product, match)) {
        product->varies = *learned = true;
        return true;
    }
    if (!open_transcript(arena, product, error))
        return false;

    size_t lessons = product->transcript->lessons;
    bool ok = transcript_learn(product->transcript, match->text, error);
    *learned = product->transcript->lessons > lessons;
    return ok;
}

static uint64_t shape_of_name(const Product *file)
{
    Tokens tokens = tokens_over(bytes_of_text(file->name));

    while (tokens_next(&tokens))
        continue;
    return tokens.shape;
}

static void note_names(Behavior *reference, const Behavior *run)
{
    for (size_t i = STREAMS; i < run->products.count; i++)
        table_add_once(reference->arena, &reference->file_shapes,
                       shape_of_name(&run->products.items[i]), 0);
}

bool behavior_learn(Behavior *reference, const Behavior *again, bool slowed, Error *error)
{
    Words varying = {0};

    if (!reference->reruns)
        note_names(reference, reference);
    note_names(reference, again);
    reference->reruns += !slowed;
    for (size_t i = 0; i < reference->products.count; i++) {
        Product *product = &reference->products.items[i];
        bool learned = false;

        if (is_compared(product, again) &&
            !learn_product(reference->arena, product, counterpart(reference, product, again),
                           &learned, error))
            return false;
        if (learned && !slowed)
            product->last_lesson = reference->reruns;
        if (learned && !product->told)
            words_add(again->arena, &varying, product->name);
        product->told |= learned;
    }
    if (varying.count)
        progress_tell(reference->progress, PROGRESS_NOTE,
                      "the plain build's %s%s varies from run to run in `%s`, so only what is "
                      "steady is compared",
                      varying.items[0], varying.count > 1 ? " (among others)" : "",
                      reference->command);
    return arena_check(reference->arena, error);
}

/* Shows a line from a little before the first byte in which it differs from another. */
static const char *quote(Arena *arena, Bytes line, Bytes other)
{
    size_t start = 0;

    while (start < line.size && start < other.size && line.data[start] == other.data[start])
        start++;
    start = start > QUOTED_BYTES / 2 ? start - QUOTED_BYTES / 2 : 0;
    while (line.size > start && strchr("\r\n", line.data[line.size - 1]))
        line.size--;

    bool cut = line.size - start > QUOTED_BYTES;
    return arena_format(arena, "\"%s%.*s%s\"", start ? "..." : "",
                        (int)(cut ? QUOTED_BYTES : line.size - start), line.data + start,
                        cut ? "..." : "");
}

static double longest_time(const ChildResult *a, const ChildResult *b)
{
    return fmax(fmax(a->seconds, a->cpu_seconds), fmax(b->seconds, b->cpu_seconds));
}

static bool compare_parts(Behavior *reference, Product *product, const Behavior *other,
                          Departure *departure, Error *error)
{
    if (!open_transcript(reference->arena, product, error) ||
        !transcript_compare(product->transcript, counterpart(reference, product, other)->text,
                            longest_time(&reference->ended, &other->ended), other->arena, departure,
                            error))
        return false;
    if (departure->excused.size && !product->told_of_excuse)
        progress_tell(reference->progress, PROGRESS_NOTE,
                      "a number in the %s of `%s` is taken for a measurement, and not compared: %s",
                      product->name, reference->command,
                      quote(other->arena, departure->excused, (Bytes){0}));
    product->told_of_excuse |= departure->excused.size > 0;
    return true;
}

/* With `only`, it looks at no other product. */
static bool compare_known(Behavior *reference, const Behavior *other, const Product *only,
                          Difference *difference, Error *error)
{
    for (size_t i = 0; i < reference->products.count; i++) {
        Product *product = &reference->products.items[i];

        if (!is_compared(product, other) || (only && product != only))
            continue;

        const Product *match = counterpart(reference, product, other);
        if (is_same(product, match))
            continue;
        /* A log that was rotated or rewritten no longer shows what one run added. */
        product->varies = match && product->appended && !match->appended;
        if (product->varies)
            continue;
        *difference = (Difference){.product = product, .missing = !match};
        if (!can_compare_parts(product, match))
            return true;
        if (!compare_parts(reference, product, other, &difference->departure, error))
            return false;
        if (difference->departure.places.count)
            return true;
    }
    *difference = (Difference){0};
    return true;
}

bool behavior_compare(Behavior *reference, const Behavior *other, Difference *difference,
                      Error *error)
{
    if (!compare_known(reference, other, NULL, difference, error))
        return false;
    for (size_t i = STREAMS; !difference->product && i < other->products.count; i++)
        if (!table_has(&reference->file_shapes, shape_of_name(&other->products.items[i])))
            *difference = (Difference){.product = &other->products.items[i], .extra = true};
    return true;
}

const char *difference_describe(Arena *arena, const Difference *difference, const char *command)
{
    const Departure *departure = &difference->departure;
    const char *start =
        arena_format(arena, "its output (%s) differs from the plain build's in `%s`",
                     difference->product->name, command);
    Bytes wanted = departure->wanted, found = departure->found;

    if (difference->extra)
        return arena_format(arena, "%s: the plain build writes no such file", start);
    if (difference->missing || departure->reordered)
        return arena_format(arena, "%s: %s", start,
                            difference->missing ? "the file is not written"
                                                : "it comes in another order");
    if (wanted.size && found.size)
        return arena_format(arena, "%s: line %zu is %s, not %s", start, departure->line,
                            quote(arena, found, wanted), quote(arena, wanted, found));
    if (wanted.size || found.size)
        return arena_format(arena, "%s: it %s the line %s", start, wanted.size ? "lacks" : "has",
                            quote(arena, wanted.size ? wanted : found, (Bytes){0}));
    return start;
}

bool difference_is_unsettled(const Behavior *reference, const Difference *difference)
{
    return difference->departure.places.count &&
           difference->product->last_lesson + RUNS_TO_SETTLE > reference->reruns;
}

static bool keep_common_places(Difference *difference, const Difference *again, Error *error)
{
    Departure *departure = &difference->departure;
    Arena arena = {0};
    Table others = {0};
    size_t kept = 0;

    /* A product that cannot be compared in parts differs everywhere. */
    if (again->product && !again->departure.places.count)
        return true;
    for (size_t i = 0; i < again->departure.places.count; i++)
        table_add_once(&arena, &others, again->departure.places.items[i], 0);
    for (size_t i = 0; i < departure->places.count; i++)
        if (table_has(&others, departure->places.items[i]))
            departure->places.items[kept++] = departure->places.items[i];
    departure->places.count = kept;

    bool ok = arena_check(&arena, error);
    arena_free(&arena);
    return ok;
}

bool difference_narrow(Behavior *reference, const Behavior *again, Difference *difference,
                       bool *repeated, Error *error)
{
    Difference other;

    if (difference->extra) {
        *repeated = find_file(again, difference->product);
        return true;
    }

    bool ok = compare_known(reference, again, difference->product, &other, error) &&
              keep_common_places(difference, &other, error);
    *repeated = difference->departure.places.count;
    return ok;
}

bool difference_forgive(Behavior *reference, const Behavior *other, const Difference *difference,
                        Error *error)
{
    Product *product = difference->product;

    if (difference->extra)
        return table_add_once(reference->arena, &reference->file_shapes, shape_of_name(product),
                              0) ||
               FAIL_MEMORY(error);
    product->last_lesson = 0;
    return transcript_learn(product->transcript, counterpart(reference, product, other)->text,
                            error);
}

Scope behavior_scope(Product *product)
{
    Scope scope = {.name = product->name, product->is_file, product->empty};

    if (product->varies)
        return scope;
    if (product->transcript)
        scope.steadiness = transcript_steadiness(product->transcript);
    scope.whole = !product->transcript || scope.steadiness.whole;
    scope.compared = scope.whole || scope.steadiness.has_substance;
    return scope;
}
