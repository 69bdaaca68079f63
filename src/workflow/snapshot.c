#include "workflow/snapshot.h"

#include "base/file.h"
#include "base/path.h"

#include <elf.h>
#include <limits.h>
#include <stdlib.h>

CodeKind code_kind_of(const char *path)
{
    uint8_t start[EI_NIDENT + 1] = {0};
    Bytes bytes = {start, file_peek(path, start, sizeof start)};

    if (bytes_start_with(bytes, ELFMAG, SELFMAG))
        return start[EI_NIDENT] == ET_EXEC || start[EI_NIDENT] == ET_DYN ? RUNNABLE_CODE
               : start[EI_NIDENT] == ET_REL                              ? OBJECT_CODE
                                                                         : NOT_CODE;
    return bytes_start_with(bytes, "!<arch>\n", 8) || bytes_start_with(bytes, "!<thin>\n", 8) ||
                   bytes_start_with(bytes, "BC\xc0\xde", 4)
               ? OBJECT_CODE
               : NOT_CODE;
}

static bool save_file(Arena *arena, const char *path, const char *folder, Snapshot *snapshot,
                      Error *error)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;

    SavedFile file = {path, arena_format(arena, "%s/%zu", folder, snapshot->count),
                      file_modified_ns(&status), code_kind_of(path) == RUNNABLE_CODE, false};
    if (!arena_check(arena, error) || !file_copy(path, file.copy, file.modified_ns, error))
        return false;

    SavedFile *added = ARRAY_ADD(arena, snapshot);
    if (added)
        *added = file;
    return arena_check(arena, error);
}

/* Cargo puts a program's usual name in the folder above deps/, which may lie anywhere. */
static bool list_cargo_folders(Build *build, FolderFilter filter, Words *changed, Error *error)
{
    Arena *arena = &build->arena;
    Words folders = {0};
    bool ok = true;

    for (size_t i = 0; i < build->outputs.count; i++) {
        const char *folder = path_folder(arena, build->outputs.items[i].path);

        if (text_equal(path_name(folder), "deps") && !path_below(build->directory, folder))
            words_add_once(arena, &folders, path_folder(arena, folder));
    }
    for (size_t i = 0; ok && i < folders.count; i++)
        ok = folder_list(arena, folders.items[i], filter, changed, error);
    return ok;
}

bool snapshot_take(Build *build, int64_t since_ns, const char *store_folder, const char *folder,
                   Snapshot *snapshot, Error *error)
{
    Arena *arena = &build->arena;
    FolderFilter filter = {.skip = store_folder, .changed_since_ns = since_ns, .lenient = true};
    Words changed = {0}, paths = {0};

    if (!folder_create(folder, error) ||
        !folder_list(arena, build->directory, filter, &changed, error))
        return false;
    if (build->is_rust && !list_cargo_folders(build, filter, &changed, error))
        return false;
    for (size_t i = 0; i < changed.count; i++)
        if (code_kind_of(changed.items[i]) != NOT_CODE)
            words_add(arena, &paths, changed.items[i]);
    for (size_t i = 0; i < build->outputs.count; i++) {
        char real_path[PATH_MAX];

        if (realpath(build->outputs.items[i].path, real_path))
            words_add(arena, &paths, arena_text(arena, real_path));
    }
    words_sort(&paths);
    for (size_t i = 0; i < paths.count; i++)
        if ((!i || !text_equal(paths.items[i], paths.items[i - 1])) &&
            !save_file(arena, paths.items[i], folder, snapshot, error))
            return false;
    for (size_t i = 0; i < build->outputs.count; i++) {
        SavedFile *file = snapshot_find(snapshot, build->outputs.items[i].path);

        if (file)
            file->linked = file->runnable && build->outputs.items[i].linked;
    }
    return arena_check(arena, error);
}

static int compare_with_path(const void *path, const void *file)
{
    return strcmp(path, ((const SavedFile *)file)->path);
}

SavedFile *snapshot_find(const Snapshot *snapshot, const char *path)
{
    return snapshot->count ? bsearch(path, snapshot->items, snapshot->count, sizeof(SavedFile),
                                     compare_with_path)
                           : NULL;
}

static bool is_as_saved(const SavedFile *file)
{
    Digest saved, present;
    Error ignored;

    return digest_file(file->copy, &saved, &ignored) &&
           digest_file(file->path, &present, &ignored) && digest_equal(&saved, &present);
}

const char *snapshot_difference(const Snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++)
        if (snapshot->items[i].runnable && !is_as_saved(&snapshot->items[i]))
            return snapshot->items[i].path;
    return NULL;
}

const char *snapshot_overwritten(const Snapshot *snapshot, int64_t since_ns)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        const SavedFile *file = &snapshot->items[i];
        struct stat status;

        if (file->linked && stat(file->path, &status) == 0 &&
            file_changed_ns(&status) >= since_ns && !is_as_saved(file))
            return file->path;
    }
    return NULL;
}

static bool restore_file(const SavedFile *file, Error *error)
{
    struct stat status;

    if (stat(file->path, &status) == 0)
        return file_copy(file->copy, file->path, file_modified_ns(&status), error);

    Arena arena = {0};
    bool ok = folder_create(path_folder(&arena, file->path), error) &&
              file_copy(file->copy, file->path, file->modified_ns, error);
    arena_free(&arena);
    return ok;
}

bool snapshot_restore(const Snapshot *snapshot, bool runnable_only, Error *error)
{
    for (size_t i = 0; i < snapshot->count; i++)
        if ((snapshot->items[i].runnable || !runnable_only) &&
            !restore_file(&snapshot->items[i], error))
            return false;
    return true;
}
