#include "format/profile_files.h"

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/llvm.h"
#include "profile/merge.h"

#include <string.h>
#include <unistd.h>

bool profile_decode(const ProfileFile *file, Profile *profile, Error *error)
{
    Bytes bytes = file->counts;

    if (!bytes.size)
        return FAIL(error, "the file is empty; the program may have been killed, or have called "
                           "_exit, before it wrote its counts");
    if (gcda_recognize(bytes))
        return gcda_read(bytes, file->name, profile, error) &&
               (!file->map.size || gcc_map_read(file->map, profile, error));
    if (llvm_raw_recognize(bytes))
        return llvm_raw_read(bytes, profile, error);
    if (llvm_indexed_recognize(bytes))
        return llvm_indexed_read(bytes, profile, error);
    if (llvm_text_recognize(bytes))
        return llvm_text_read(bytes, profile, error);
    return FAIL(error, "this is not an instrumentation profile; wanted a .profraw, .profdata, "
                       ".proftext or .gcda file of a 64-bit program");
}

bool profile_decode_into(const ProfileFile *file, Profile *total, Error *error)
{
    Profile one = {0};
    bool ok = profile_decode(file, &one, error) && profile_merge(total, &one, error);

    profile_free(&one);
    return ok;
}

static bool encode_gcc(Arena *arena, const Profile *profile, ProfileFiles *files, Error *error)
{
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

bool profile_encode(Arena *arena, Profile *profile, ProfileFormat format, ProfileFiles *files,
                    Error *error)
{
    bool gcc = profile->kind == PROFILE_GCC;

    if (format != FORMAT_FITTING && gcc != (format == FORMAT_GCDA))
        return FAIL(error,
                    "%s counts cannot be written in %s's format: the compilers place their "
                    "counters differently",
                    profile_kind_name(profile->kind), gcc ? "LLVM" : "GCC");
    if (!profile_sort(profile, error))
        return false;
    if (gcc)
        return encode_gcc(arena, profile, files, error);

    Buffer out = {0};
    bool ok = format == FORMAT_TEXT ? llvm_text_write(profile, &out, error)
                                    : llvm_indexed_write(profile, &out, error);
    Bytes counts = buffer_into_bytes(&out, arena);
    ProfileFile *file = ARRAY_ADD(arena, files);
    if (file)
        *file = (ProfileFile){.name = "", .counts = counts};
    return ok && arena_check(arena, error);
}

/* The file beside a .gcda that has another suffix. */
static const char *companion(Arena *arena, const char *gcda_path, const char *suffix)
{
    size_t length = strlen(gcda_path);

    if (text_ends_with(gcda_path, GCDA_SUFFIX))
        length -= strlen(GCDA_SUFFIX);
    return arena_format(arena, "%.*s%s", (int)length, gcda_path, suffix);
}

static bool read_file(Arena *arena, const char *path, const char *name, Profile *profile,
                      Error *error)
{
    ProfileFile file = {.name = name};
    const char *map_path = companion(arena, path, GCC_MAP_SUFFIX);

    if (!file_read(arena, path, &file.counts, error) ||
        (gcda_recognize(file.counts) && file_exists(map_path) &&
         !file_read(arena, map_path, &file.map, error)))
        return false;
    return profile_decode(&file, profile, error) || FAIL_IN(error, "%s", path);
}

static bool load_file(const char *path, const char *name, Profile *total, ProfileLoad *load,
                      Error *error)
{
    Arena arena = {0};
    Profile one = {0};
    bool ok = read_file(&arena, path, name, &one, error);

    if (!ok && load->skip_bad) {
        progress_tell(load->progress, PROGRESS_WARNING, "skipped %s", error->message);
        load->files_skipped++;
        ok = true;
    } else if (ok && !profile_merge(total, &one, error)) {
        ok = FAIL_IN(error, "%s does not go with %s", path,
                     load->first_file ? load->first_file : "the other profiles");
    } else if (ok && !load->files_read++) {
        load->first_file = arena_text(&total->arena, path);
    }
    profile_free(&one);
    arena_free(&arena);
    return ok && interrupts_check(error);
}

static bool load_folder(Arena *arena, const char *folder, Profile *total, ProfileLoad *load,
                        Error *error)
{
    Words paths = {0};
    size_t found = 0;

    if (!folder_list(arena, folder, (FolderFilter){0}, &paths, error))
        return false;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i], *name = path + strlen(folder);

        if (!text_matches(path, LIST("*.profraw", "*.profdata", "*.proftext", "*.gcda")))
            continue;
        found++;
        if (!load_file(path, name + strspn(name, "/"), total, load, error))
            return false;
    }
    return found ||
           FAIL(error, "the folder %s holds no .profraw, .profdata, .proftext or .gcda file",
                folder);
}

bool profile_load(const char *path, Profile *total, ProfileLoad *load, Error *error)
{
    Arena arena = {0};
    bool ok = file_is_folder(path) ? load_folder(&arena, path, total, load, error)
                                   : load_file(path, path_name(path), total, load, error);

    arena_free(&arena);
    return ok;
}

/* Counts left in the folder would be read as part of the new profile. Those that Hone wrote are
 * listed in `replaced`; any others are the user's, and stop the write. */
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

        const char *map_path = companion(arena, path, GCC_MAP_SUFFIX);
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
    Words replaced = {0};

    if (!folder_create(folder, error))
        return FAIL_IN(error, "a GCC profile is a folder");
    if (!find_leftovers(arena, profile, folder, &replaced, error))
        return false;
    for (size_t i = 0; i < files->count; i++) {
        const char *path = path_join(arena, folder, files->items[i].name);
        const char *parent = path_folder(arena, path);
        const char *map_path = companion(arena, path, GCC_MAP_SUFFIX);

        if (!arena_check(arena, error) || !folder_create(parent, error) ||
            !file_write(map_path, files->items[i].map, error) ||
            !file_write(path, files->items[i].counts, error))
            return false;
    }
    for (size_t i = 0; i < replaced.count; i++)
        if (unlink(replaced.items[i]) != 0)
            return FAIL_ERRNO(error, "cannot replace %s", replaced.items[i]);
    return true;
}

bool profile_save(Profile *profile, const char *path, ProfileFormat format, Error *error)
{
    Arena arena = {0};
    ProfileFiles files = {0};
    bool gcc = profile->kind == PROFILE_GCC;

    if (format == FORMAT_FITTING && !gcc && text_ends_with(path, ".proftext"))
        format = FORMAT_TEXT;

    bool ok = profile_encode(&arena, profile, format, &files, error) &&
              (gcc ? save_folder(&arena, profile, &files, path, error)
                   : file_write(path, files.items[0].counts, error));
    arena_free(&arena);
    return ok;
}
