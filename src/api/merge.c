#include "api/handles.h"

#include "analysis/respell.h"
#include "format/gcc.h"
#include "format/sources.h"
#include "profile/wild.h"

#include <stdlib.h>

struct hone_merge {
    hone_options options;
    Progress progress;
    Arena arena;
    Sources sources;
    Loading loading;
    Sum sum;
    bool ended;
};

hone_error *hone_merge_new(const hone_options *options, hone_merge **merge)
{
    hone_merge *made = calloc(1, sizeof *made);
    Error error;

    *merge = NULL;
    if (!(made ? api_read_options(options, &made->options, &error) : FAIL_MEMORY(&error))) {
        free(made);
        return api_result(false, &error);
    }
    made->progress = api_progress(&made->options);
    made->loading = (Loading){.threads = made->options.threads,
                              .skip_bad = made->options.skip_bad,
                              .map_files = made->options.map_files,
                              .progress = &made->progress};
    *merge = made;
    return NULL;
}

static bool check_open(const hone_merge *merge, Error *error)
{
    return !merge->ended || FAIL_USAGE(error, "the merge has ended; start a new one");
}

static hone_error *conclude_add(hone_merge *merge, bool ok, const Error *error)
{
    merge->ended |= !ok && error->code == ERROR_MEMORY;
    return api_result(ok, error);
}

hone_error *hone_merge_add_path(hone_merge *merge, const char *path, double factor)
{
    Weight weight;
    Error error;
    bool ok = check_open(merge, &error) && weight_of(factor, &weight, &error) &&
              sources_add(&merge->arena, &merge->sources, path, weight, &merge->progress, &error);

    if (!ok && merge->loading.skip_bad && error.code == ERROR_FAILED) {
        progress_tell(&merge->progress, PROGRESS_WARNING, "skipped %s: %s", path, error.message);
        merge->loading.files_skipped++;
        return NULL;
    }
    return conclude_add(merge, ok, &error);
}

/* It becomes a path below the folder that is written. */
static bool check_object_name(const char *name, Error *error)
{
    return (*name && !text_matches(name, LIST("/*", "../*", "*/../*", "..", "*/..", "*/"))) ||
           FAIL_USAGE(error, "a .gcda needs a name within its folder, not \"%s\"", name);
}

hone_error *hone_merge_add_memory(hone_merge *merge, const void *data, size_t size,
                                  const char *name, double factor)
{
    ProfileFile file = {.name = name, .counts = {data, size}};
    Weight weight;
    Error error;
    bool ok = check_open(merge, &error) && weight_of(factor, &weight, &error) &&
              (!gcda_recognize(file.counts) || check_object_name(name, &error)) &&
              profile_decode_into(&file, name, weight, &merge->progress, &merge->sum, &error);

    merge->loading.files_read += ok;
    return conclude_add(merge, ok, &error);
}

hone_error *hone_merge_add_profile(hone_merge *merge, const hone_profile *profile, double factor)
{
    Weight weight;
    Error error;
    bool ok = check_open(merge, &error) && weight_of(factor, &weight, &error) &&
              sum_add_profile(&merge->sum, &profile->profile, "a profile", weight, &error);

    merge->loading.files_read += ok;
    return conclude_add(merge, ok, &error);
}

/* Runs from both sides of LLVM 18 name one static function in two ways. All releases find it under
 * the older. */
static bool unite_spellings(Profile *total, const Progress *progress, Error *error)
{
    Profile united = {0};

    if (!llvm_needs_separator(total, ';'))
        return true;
    if (!llvm_change_separator(total, ':', progress, &united, error)) {
        profile_free(&united);
        return false;
    }
    united.formats = total->formats;
    profile_free(total);
    *total = united;
    return true;
}

static void warn_if_wild(Profile *total, const Progress *progress)
{
    const Function *wild = wild_find(total);

    if (wild)
        progress_tell(progress, PROGRESS_WARNING,
                      "a count of %s is now so far above all others that Hone will take it for "
                      "damage when it reads the result; give smaller weights",
                      function_label(&total->arena, total, wild));
}

hone_error *hone_merge_finish(hone_merge *merge, hone_profile **profile)
{
    Profile total = {0};
    Error error;

    *profile = NULL;

    bool ok = check_open(merge, &error) &&
              sources_sum(&merge->sources, &merge->loading, &merge->sum, &error) &&
              (merge->loading.files_read || FAIL(&error, "no file could be read")) &&
              sum_finish(&merge->sum, &merge->progress, &total, &error) &&
              unite_spellings(&total, &merge->progress, &error);
    if (ok)
        warn_if_wild(&total, &merge->progress);
    ok = ok && api_adopt_profile(&total, profile, &error);
    merge->ended = true;
    profile_free(&total);
    sum_free(&merge->sum);
    return api_result(ok, &error);
}

size_t hone_merge_added(const hone_merge *merge)
{
    return merge->loading.files_read;
}

size_t hone_merge_skipped(const hone_merge *merge)
{
    return merge->loading.files_skipped;
}

void hone_merge_free(hone_merge *merge)
{
    if (!merge)
        return;
    sum_free(&merge->sum);
    arena_free(&merge->arena);
    free(merge);
}

/* Reading is a merge of one. This ends the merge, which `failure` may have left NULL. */
static hone_error *finish_reading(hone_merge *merge, hone_error *failure, hone_profile **profile)
{
    *profile = NULL;
    if (merge && !failure)
        failure = hone_merge_finish(merge, profile);
    hone_merge_free(merge);
    return failure;
}

hone_error *hone_profile_read(const char *path, const hone_options *options, hone_profile **profile)
{
    hone_merge *merge;
    hone_error *failure = hone_merge_new(options, &merge);

    return finish_reading(merge, merge ? hone_merge_add_path(merge, path, 1) : failure, profile);
}

hone_error *hone_profile_read_memory(const void *data, size_t size, const char *name,
                                     const hone_options *options, hone_profile **profile)
{
    hone_merge *merge;
    hone_error *failure = hone_merge_new(options, &merge);

    return finish_reading(
        merge, merge ? hone_merge_add_memory(merge, data, size, name, 1) : failure, profile);
}
