#include "format/profile_files.h"

#include "base/file.h"
#include "base/path.h"
#include "format/bundle.h"
#include "format/foreign.h"
#include "format/gcc.h"
#include "format/llvm.h"
#include "format/spool.h"
#include "profile/namesakes.h"
#include "profile/wild.h"

static bool is_gcc(Bytes bytes)
{
    Error ignored;

    return spool_is_gcc(bytes) || (gcda_recognize(bytes) && profile_check_start(bytes, &ignored));
}

/* The others are staged in a sum straight from their bytes. */
static bool is_read_whole(Bytes bytes)
{
    return is_gcc(bytes) || bundle_recognize(bytes);
}

static bool stage_as_written(const ProfileFile *file, Batch *batch, Error *error)
{
    Bytes bytes = file->counts;

    if (!profile_check_start(bytes, error))
        return false;
    if (spool_recognize(bytes))
        return spool_read(bytes, file->map, batch, error);
    if (llvm_raw_recognize(bytes))
        return llvm_raw_read(bytes, batch, error);
    if (llvm_indexed_recognize(bytes))
        return llvm_indexed_read(bytes, batch, error);
    return llvm_text_read(bytes, batch, error);
}

/* A batch does not know where its functions begin. So the rare file that has a huge count, or sums
 * of namesakes, is read once more as a profile, put right, and staged again from that. */
static bool stage_llvm(const ProfileFile *file, Batch *batch, Error *error)
{
    if (!stage_as_written(file, batch, error))
        return false;
    if (!wild_is_possible(batch) && !batch->catalog->has_parts)
        return true;

    Sum sum = {0};
    Profile one = {0};
    bool sound = stage_as_written(file, sum_begin(&sum, batch->input), error);
    bool has_parts = sum.catalog.has_parts;
    bool ok = sum_end(&sum, sound, WEIGHT_ONE, NULL, error) && sum_finish(&sum, NULL, &one, error);

    one.count_limit = batch->head.count_limit;
    ok = ok && (((!has_parts || namesakes_remove_sums(&one)) &&
                 wild_leave_out(&one, &batch->head.arena, &batch->warnings)) ||
                FAIL_MEMORY(error));

    bool changed = ok && (has_parts || one.lost_wild);

    if (changed)
        batch_undo(batch);
    for (size_t i = 0; ok && changed && i < one.functions.count; i++)
        ok = batch_add_function(batch, &one.functions.items[i], 0, false) || FAIL_MEMORY(error);
    batch->catalog->has_parts = false;
    profile_free(&one);
    sum_free(&sum);
    return ok;
}

bool profile_decode_named(const ProfileFiles *files, const char *input, const Progress *progress,
                          Profile *profile, Error *error)
{
    Sum sum = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < files->count; i++)
        ok = profile_decode_into(&files->items[i], input, WEIGHT_ONE, progress, &sum, error);
    ok = ok && sum_finish(&sum, progress, profile, error);
    sum_free(&sum);
    return ok;
}

bool profile_decode_all(const ProfileFiles *files, const Progress *progress, Profile *profile,
                        Error *error)
{
    return profile_decode_named(files, "its counts", progress, profile, error);
}

static bool decode_bundle(Bytes bytes, const char *input, const Progress *progress,
                          Profile *profile, Error *error)
{
    Bundle bundle = {0};
    bool ok = (bundle_read(bytes, &bundle, error) &&
               (bundle.counts.count ||
                FAIL(error, "it holds the maps of a build, but no counts; `hone add` it together "
                            "with the runs of that build, and export again"))) ||
              FAIL_IN(error, "%s", input);

    ok = ok && profile_decode_named(&bundle.counts, input, progress, profile, error);
    bundle_free(&bundle);
    return ok;
}

static bool decode_gcc(const ProfileFile *file, Profile *profile, Error *error)
{
    if (spool_recognize(file->counts))
        return spool_read_gcc(file->counts, profile, error);
    return gcda_read(file->counts, file->name, profile, error) &&
           (!file->map.size || gcc_map_read(file->map, profile, error));
}

static bool decode_whole(const ProfileFile *file, const char *input, const Progress *progress,
                         Profile *profile, Error *error)
{
    if (bundle_recognize(file->counts))
        return decode_bundle(file->counts, input, progress, profile, error);
    return (decode_gcc(file, profile, error) || FAIL_IN(error, "%s", input)) &&
           wild_screen(profile, input, progress, error);
}

bool profile_decode(const ProfileFile *file, const Progress *progress, Profile *profile,
                    Error *error)
{
    Sum sum = {0};

    if (bundle_recognize(file->counts))
        return decode_bundle(file->counts, "the profile", progress, profile, error);
    if (is_gcc(file->counts))
        return decode_gcc(file, profile, error) &&
               wild_screen(profile, file->name, progress, error);

    bool sound = stage_llvm(file, sum_begin(&sum, "the profile"), error);
    bool ok = sum_end(&sum, sound, WEIGHT_ONE, progress, error) &&
              sum_finish(&sum, progress, profile, error);
    sum_free(&sum);
    return ok;
}

bool profile_decode_into(const ProfileFile *file, const char *input, Weight weight,
                         const Progress *progress, Sum *sum, Error *error)
{
    if (!is_read_whole(file->counts)) {
        bool sound = stage_llvm(file, sum_begin(sum, input), error) || FAIL_IN(error, "%s", input);

        return sum_end(sum, sound, weight, progress, error);
    }

    Profile one = {0};
    bool ok = decode_whole(file, input, progress, &one, error) &&
              sum_add_profile(sum, &one, input, weight, error);
    profile_free(&one);
    return ok;
}

/* The notes only add names, so the counts are good without them. */
static bool name_from_notes(const char *path, const Progress *progress, Profile *profile,
                            Error *error)
{
    Arena arena = {0};
    ProgramMap map = {0};
    Bytes notes;
    bool ok = file_read(&arena, path, &notes, error) &&
              (gcno_read(notes, &map, error) || FAIL_IN(error, "%s", path));

    if (ok && map.stamp == profile->units.items[0].stamp) {
        ok = program_map_name_functions(&map, profile, 0, error);
    } else if (!ok && error->code != ERROR_MEMORY) {
        progress_tell(progress, PROGRESS_WARNING, "took no names from %s", error->message);
        ok = true;
    }
    program_map_free(&map);
    arena_free(&arena);
    return ok;
}

static bool read_gcda(const Source *source, Bytes counts, const Progress *progress,
                      Profile *profile, Error *error)
{
    Arena arena = {0};
    ProfileFile file = {.name = source->name, .counts = counts};

    if (!gcda_recognize(counts))
        return decode_whole(&file, source->path, progress, profile, error);

    const char *map_path = gcc_companion(&arena, source->path, GCC_MAP_SUFFIX);
    const char *notes_path = gcc_companion(&arena, source->path, GCNO_SUFFIX);
    bool ok = arena_check(&arena, error) &&
              (!file_exists(map_path) || file_read(&arena, map_path, &file.map, error)) &&
              (decode_gcc(&file, profile, error) || FAIL_IN(error, "%s", source->path));

    if (ok && profile->functions.count && !profile->functions.items[0].name &&
        file_exists(notes_path))
        ok = name_from_notes(notes_path, progress, profile, error);
    arena_free(&arena);
    return ok && wild_screen(profile, source->path, progress, error);
}

bool profile_read_gcda(const char *path, Profile *profile, Error *error)
{
    Input input = {0};
    bool ok = input_open(&input, path, error);

    if (ok) {
        ok = read_gcda(&(Source){path, path_name(path), WEIGHT_ONE}, input.bytes, NULL, profile,
                       error);
        ok = input_close(&input, error) && ok;
    }
    input_free(&input);
    return ok;
}

/* Closes the input. */
static bool read_open_input(const Source *source, Input *input, const Progress *progress, Sum *sum,
                            Error *error)
{
    if (!is_read_whole(input->bytes)) {
        bool sound = stage_llvm(&(ProfileFile){.counts = input->bytes},
                                sum_begin(sum, source->path), error) ||
                     FAIL_IN(error, "%s", source->path);

        return sum_end(sum, input_close(input, error) && sound, source->weight, progress, error);
    }

    Profile one = {0};
    bool ok = read_gcda(source, input->bytes, progress, &one, error);
    ok = input_close(input, error) && ok &&
         sum_add_profile(sum, &one, source->path, source->weight, error);
    profile_free(&one);
    return ok;
}

bool profile_read_into(const Source *source, Input *input, const Progress *progress, Sum *sum,
                       Error *error)
{
    Arena arena = {0};
    const char *path = source->path;

    input->check_start = profile_check_start;

    bool ok = spool_open_present(&arena, input, &path, error) &&
              read_open_input(source, input, progress, sum, error);
    arena_free(&arena);
    return ok;
}
