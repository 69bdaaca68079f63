#include "format/profile_files.h"

#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/llvm.h"

#include <string.h>
#include <unistd.h>

static void warn_of_gcc_limits(const Profile *profile, const Progress *progress)
{
    size_t trimmed = 0, capped = 0;

    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];

        for (int kind = 0; kind < VALUE_KIND_COUNT; kind++) {
            for (size_t j = 0; j < function->sites[kind].count; j++) {
                const ValueSite *site = &function->sites[kind].items[j];

                trimmed += site->count > GCC_VALUES_PER_SITE;
                capped += site->executions > INT64_MAX ||
                          (site->count && site->items[0].count > INT64_MAX);
            }
        }
        for (size_t j = 0; j < function->counters[COUNTERS_FLOW].count; j++)
            capped += function->counters[COUNTERS_FLOW].items[j] > INT64_MAX;
    }
    if (capped)
        progress_tell(progress, PROGRESS_WARNING,
                      "GCC counts up to 2^63 - 1: cut %zu counter%s down to that; smaller weights "
                      "would keep the proportions",
                      capped, plural(capped));
    if (trimmed)
        progress_tell(progress, PROGRESS_WARNING,
                      "GCC keeps %d values for a site: left out the rarer ones of %zu site%s",
                      GCC_VALUES_PER_SITE, trimmed, plural(trimmed));
}

static bool encode_gcc(Arena *arena, const Profile *profile, const ProfileTarget *target,
                       ProfileFiles *files, Error *error)
{
    if (target->gcc_release && target->gcc_release != profile_gcc_release(profile))
        return FAIL(error,
                    "counts from GCC %d cannot be written for GCC %d, which places its "
                    "counters differently; train with that release",
                    profile_gcc_release(profile), target->gcc_release);
    warn_of_gcc_limits(profile, target->progress);
    for (size_t unit = 0; unit < profile->units.count; unit++) {
        ProfileFile *file = ARRAY_ADD(arena, files);
        Buffer counts = {0};

        if (!file)
            return FAIL_MEMORY(error);
        gcda_write(&profile->units.items[unit], gcc_unit_functions(profile, unit), &counts);
        file->name = profile->units.items[unit].name;
        file->counts = buffer_into_bytes(&counts, arena);
        file->map = bytes_of_text(gcc_map_write(arena, profile, unit));
    }
    return arena_check(arena, error);
}

static bool encode_llvm(Arena *arena, const Profile *profile, ProfileTarget *target,
                        ProfileFiles *files, Error *error)
{
    bool text = target->format == FORMAT_TEXT;
    unsigned version;
    Buffer out = {0};

    if (!llvm_choose_version(profile, target->llvm_release, text, target->progress, &version,
                             error))
        return false;
    target->indexed_version = text ? 0 : version;

    bool ok = text ? llvm_text_write(profile, version, &out, error)
                   : llvm_indexed_write(profile, version, &out, error);
    Bytes counts = buffer_into_bytes(&out, arena);
    ProfileFile *file = ARRAY_ADD(arena, files);
    if (file)
        *file = (ProfileFile){.name = "", .counts = counts};
    return ok && arena_check(arena, error);
}

bool profile_encode(Arena *arena, Profile *profile, ProfileTarget *target, ProfileFiles *files,
                    Error *error)
{
    bool gcc = profile->kind == PROFILE_GCC;

    target->indexed_version = 0;
    if ((target->format != FORMAT_FITTING && gcc != (target->format == FORMAT_GCDA)) ||
        (gcc ? target->llvm_release : target->gcc_release))
        return FAIL(error,
                    "%s counts cannot be written in %s's format: the compilers place their "
                    "counters differently",
                    profile_kind_name(profile->kind), gcc ? "LLVM" : "GCC");
    if (!profile_sort(profile, error))
        return false;

    Profile written = *profile;
    if (!target->kept)
        written.ingredients = (Ingredients){0};
    return gcc ? encode_gcc(arena, &written, target, files, error)
               : encode_llvm(arena, &written, target, files, error);
}

/* Counts left in the folder would be read as part of the new profile. Those that Hone wrote are
 * listed in `replaced`; any others are the user's, and stop the write unless it replaces them. */
static bool find_leftovers(Arena *arena, const Profile *profile, const char *folder,
                           Words *replaced, Error *error)
{
    Words paths = {0};
    size_t unit;

    if (!folder_list(arena, folder, (FolderFilter){0}, &paths, error))
        return false;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i], *name = path + strlen(folder);

        if (!text_ends_with(path, GCDA_SUFFIX) ||
            profile_find_unit(profile, name + strspn(name, "/"), &unit))
            continue;

        const char *map_path = gcc_companion(arena, path, GCC_MAP_SUFFIX);
        if (!file_exists(map_path))
            return FAIL(error, "%s already holds other counts, such as %s; choose a new folder",
                        folder, path);
        words_add_all(arena, replaced, LIST(path, map_path));
    }
    return arena_check(arena, error);
}

static bool save_folder(Arena *arena, const Profile *profile, const ProfileFiles *files,
                        const char *folder, Error *error)
{
    FileContents *contents = arena_alloc(arena, 2 * files->count, sizeof *contents);
    Words replaced = {0};

    if (!contents)
        return FAIL_MEMORY(error);
    if (!folder_create(folder, error))
        return FAIL_IN(error, "a GCC profile is a folder");
    if (!find_leftovers(arena, profile, folder, &replaced, error))
        return false;
    for (size_t i = 0; i < files->count; i++) {
        const char *path = path_join(arena, folder, files->items[i].name);
        const char *parent = path_folder(arena, path);

        contents[2 * i] =
            (FileContents){gcc_companion(arena, path, GCC_MAP_SUFFIX), files->items[i].map};
        contents[2 * i + 1] = (FileContents){path, files->items[i].counts};
        if (!arena_check(arena, error) || !folder_create(parent, error))
            return false;
    }
    if (!files_write(contents, 2 * files->count, error))
        return false;
    for (size_t i = 0; i < replaced.count; i++)
        if (unlink(replaced.items[i]) != 0)
            return FAIL_ERRNO(error, "cannot replace %s", replaced.items[i]);
    return true;
}

bool profile_save(Profile *profile, const char *path, ProfileTarget *target, Error *error)
{
    Arena arena = {0};
    ProfileFiles files = {0};
    bool gcc = profile->kind == PROFILE_GCC;

    if (target->format == FORMAT_FITTING && !gcc && text_ends_with(path, ".proftext"))
        target->format = FORMAT_TEXT;

    bool ok = profile_encode(&arena, profile, target, &files, error) &&
              (gcc ? save_folder(&arena, profile, &files, path, error)
                   : (target->kept ? file_save : file_write)(path, files.items[0].counts, error));
    arena_free(&arena);
    return ok;
}
