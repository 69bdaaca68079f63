/* The lists are read before any counts are added, and taken from the longest down. A file whose
 * list cannot be read is left alone, as it fails again with its reason when it is added. */
#include "format/overlap.h"

#include "base/file.h"
#include "base/path.h"
#include "format/bundle.h"
#include "format/gcc.h"
#include "format/llvm.h"
#include "format/spool.h"

#include <stdlib.h>
#include <sys/stat.h>

/* One file, or the objects of one GCC profile. */
typedef struct {
    size_t start, end; /* among the sources */
    const char *path;
    Ingredients runs;
    double extent; /* of those that were still going on */
    size_t whole;  /* how many had ended */
} Listing;

typedef struct {
    const char *path;
    int64_t extent;
} Holder;

typedef struct {
    Arena arena;
    ARRAY(Listing) listings;
    ARRAY(Holder) holders;
    Table by_run; /* the holders */
    bool skip_bad;
} Survey;

void overlap_tell_contained(const Progress *progress, const char *example, size_t count)
{
    progress_tell(progress, PROGRESS_NOTE,
                  "Passed over %zu profile%s whose runs are all in other inputs, as for %s. Give "
                  "one a weight other than 1 to add it again.",
                  count, plural(count), example);
}

bool overlap_refuse(const char *path, const char *other, Error *error)
{
    return FAIL(error,
                "%s and %s have counts in common, and each has counts that the other lacks. Merged "
                "runs cannot be taken apart, so some would count twice. Leave one out, or merge "
                "the files or stores that they came from",
                path, other);
}

/* These three fill an empty profile with at least the list. */
static bool read_exported(const char *path, Profile *profile, Error *error)
{
    Bundle bundle = {0};
    bool ok = bundle_load(path, &bundle, error) && bundle.counts.count &&
              profile_decode_all(&bundle.counts, NULL, profile, error);

    bundle_free(&bundle);
    return ok;
}

static bool read_object(const char *path, Profile *profile, Error *error)
{
    Arena arena = {0};
    bool has_map = file_exists(gcc_companion(&arena, path, GCC_MAP_SUFFIX));

    arena_free(&arena);
    return has_map && profile_read_gcda(path, profile, error);
}

static bool read_head(const char *path, bool skip_bad, Profile *profile, Error *error)
{
    uint8_t start[64];
    struct stat status;

    /* A pipe can be read only once. */
    if (text_ends_with(path, ".profraw") || spool_has_suffix(path) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return false;

    Bytes bytes = {start, file_peek(path, start, sizeof start)};
    if (bundle_recognize(bytes))
        return read_exported(path, profile, error);
    if (gcda_recognize(bytes))
        return read_object(path, profile, error);
    if (!llvm_load_note(path, bytes, profile, error))
        return false;

    /* A file that will be skipped must not take the place of sound ones. */
    Profile whole = {0};
    bool ok = !skip_bad || !profile->ingredients.count || profile_load(path, NULL, &whole, error);
    profile_free(&whole);
    return ok;
}

static bool is_in_same_folder(const Source *first, const Source *next)
{
    size_t length = strlen(first->path) - strlen(first->name);

    return text_ends_with(first->path, GCDA_SUFFIX) && text_ends_with(next->path, GCDA_SUFFIX) &&
           !text_equal(first->path, next->path) &&
           strlen(next->path) - strlen(next->name) == length &&
           strncmp(first->path, next->path, length) == 0 &&
           first->weight.whole == next->weight.whole &&
           first->weight.billionths == next->weight.billionths;
}

/* False unless it names a run. */
static bool read_listing(Survey *survey, const Source *sources, Listing *listing)
{
    Ingredients *runs = &listing->runs;
    bool has_unlisted = false;
    size_t kept = 0;

    for (size_t i = listing->start; i < listing->end; i++) {
        Profile head = {0};
        const Ingredients *list = &head.ingredients;

        if (read_head(sources[i].path, survey->skip_bad, &head, &(Error){0}) &&
            (list->count || list->elsewhere))
            ingredients_join(&survey->arena, runs, list);
        else
            has_unlisted = true;
        profile_free(&head);
    }
    if (has_unlisted && runs->count)
        ingredients_join(&survey->arena, runs, &(Ingredients){0});
    ingredients_tidy(runs);
    for (size_t i = 0; i < runs->count; i++) {
        Ingredient run = runs->items[i];

        if (run.is_file)
            continue;
        runs->items[kept++] = run;
        listing->whole += run.extent == INGREDIENT_WHOLE;
        listing->extent += run.extent == INGREDIENT_WHOLE ? 0 : (double)run.extent;
    }
    runs->count = kept;
    return ingredients_name_a_run(runs) && !runs->shares;
}

static void find_listings(Survey *survey, const Sources *sources)
{
    for (size_t start = 0, end; start < sources->count; start = end) {
        const Source *first = &sources->items[start];

        for (end = start + 1; end < sources->count; end++)
            if (!is_in_same_folder(first, &sources->items[end]))
                break;

        Listing listing = {.start = start, .end = end, .path = first->path};
        if (first->weight.whole != 1 || first->weight.billionths || end - start == sources->count ||
            !read_listing(survey, sources->items, &listing))
            continue;

        Listing *added = ARRAY_ADD(&survey->arena, &survey->listings);
        if (end - start > 1)
            listing.path =
                path_clean(&survey->arena, arena_text_n(&survey->arena, first->path,
                                                        strlen(first->path) - strlen(first->name)));
        if (added)
            *added = listing;
    }
}

/* A profile comes before those that it contains, whatever the order of the inputs. */
static int compare_listings(const void *left, const void *right)
{
    const Listing *a = left, *b = right;

    if (a->runs.count != b->runs.count)
        return COMPARE(b->runs.count, a->runs.count);
    if (a->whole != b->whole)
        return COMPARE(b->whole, a->whole);
    return a->extent != b->extent ? COMPARE(b->extent, a->extent) : strcmp(a->path, b->path);
}

/* To name a file twice is to give it a weight. The listings must be sorted. */
static bool is_repeated(const Survey *survey, size_t index)
{
    const Listing *listing = &survey->listings.items[index];

    return (index && text_equal(listing[-1].path, listing->path)) ||
           (index + 1 < survey->listings.count && text_equal(listing[1].path, listing->path));
}

/* Notes its runs as held, unless they are already. */
static bool take_listing(Survey *survey, const Listing *listing, bool *is_contained, Error *error)
{
    const Ingredient *runs = listing->runs.items;
    const char *other = NULL;
    size_t index;

    *is_contained = true;
    for (size_t i = 0; i < listing->runs.count; i++) {
        bool is_held = table_find(&survey->by_run, runs[i].id, &index);

        other = is_held ? survey->holders.items[index].path : other;
        *is_contained &= is_held && survey->holders.items[index].extent >= runs[i].extent;
    }
    if (other)
        return *is_contained || overlap_refuse(listing->path, other, error);
    for (size_t i = 0; i < listing->runs.count; i++) {
        Holder *holder =
            runs[i].id == INGREDIENT_UNNAMED ? NULL : ARRAY_ADD(&survey->arena, &survey->holders);

        if (!holder)
            continue;
        *holder = (Holder){listing->path, runs[i].extent};
        table_add(&survey->arena, &survey->by_run, runs[i].id, survey->holders.count - 1);
    }
    return arena_check(&survey->arena, error);
}

bool overlap_drop_contained(Sources *sources, const Loading *loading, Error *error)
{
    Survey survey = {.skip_bad = loading->skip_bad};
    const char *example = NULL;
    size_t dropped = 0, kept = 0;

    find_listings(&survey, sources);

    bool ok = arena_check(&survey.arena, error);
    if (ok && survey.listings.count)
        qsort(survey.listings.items, survey.listings.count, sizeof(Listing), compare_listings);
    for (size_t i = 0; ok && i < survey.listings.count; i++) {
        const Listing *listing = &survey.listings.items[i];
        bool is_contained;

        if (is_repeated(&survey, i))
            continue;
        ok = take_listing(&survey, listing, &is_contained, error);
        if (!is_contained)
            continue;
        example = listing->path;
        dropped++;
        for (size_t j = listing->start; j < listing->end; j++)
            sources->items[j].path = NULL;
    }
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i].path)
            sources->items[kept++] = sources->items[i];
    sources->count = kept;
    if (ok && dropped)
        overlap_tell_contained(loading->progress, example, dropped);
    arena_free(&survey.arena);
    return ok;
}
