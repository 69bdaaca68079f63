#include "toolchain/stale.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/input.h"
#include "base/path.h"
#include "base/table.h"
#include "format/elf.h"

#include <stdio.h>
#include <unistd.h>

enum { LONG_AGO = 0 };

static bool stat_regular(const char *path, struct stat *status)
{
    return lstat(path, status) == 0 && S_ISREG(status->st_mode);
}

bool output_intact(const Output *output)
{
    struct stat status;

    return stat_regular(output->path, &status) && status.st_size == output->size &&
           file_modified_ns(&status) == output->modified_ns;
}

bool output_refresh(Output *output)
{
    struct stat status;

    if (!stat_regular(output->path, &status))
        return false;
    output->size = status.st_size;
    output->modified_ns = file_modified_ns(&status);
    return true;
}

static bool is_backdated(const char *path)
{
    struct stat status;

    return stat_regular(path, &status) && file_modified_ns(&status) == LONG_AGO;
}

static bool backdate(Arena *arena, Backdated file, BackdatedFiles *files, Error *error)
{
    struct stat status;

    if (!stat_regular(file.path, &status))
        return true;
    /* It is backdated already if Hone was killed during a build. */
    if (file_modified_ns(&status) != LONG_AGO)
        file.modified_ns = file_modified_ns(&status);

    Backdated *added = ARRAY_ADD(arena, files);
    if (!added)
        return FAIL_MEMORY(error);
    *added = file;
    return file_set_modified(file.path, LONG_AGO, error) ||
           FAIL_IN(error, "a file from an earlier build has to be remade; delete it");
}

/* With libtool, make knows only x.lo, which stands for x.o and .libs/x.o. */
static const char *libtool_object(Arena *arena, const char *object)
{
    const char *folder = path_folder(arena, object);

    if (text_equal(path_name(folder), ".libs"))
        folder = path_folder(arena, folder);
    return arena_format(arena, "%s/%s.lo", folder, path_stem(arena, object));
}

static bool revive(Arena *arena, const Output *output, Error *error)
{
    const char *stand_in = libtool_object(arena, output->path);

    return file_set_modified(output->path, output->modified_ns, error) &&
           (output->linked || !is_backdated(stand_in) ||
            file_set_modified(stand_in, output->modified_ns, error));
}

bool stale_backdate(Arena *arena, const Outputs *known, const char *recipe, const char *command,
                    BackdatedFiles *files, Error *error)
{
    for (size_t i = 0; i < known->count; i++) {
        const Output *output = &known->items[i];
        bool same_recipe = text_equal(output->recipe, recipe);

        if (same_recipe && is_backdated(output->path) && !revive(arena, output, error))
            return false;

        bool intact = output_intact(output), same_command = text_equal(output->command, command);
        bool ours = intact || is_backdated(output->path);
        Backdated file = {.path = output->path,
                          .modified_ns = output->modified_ns,
                          .removable = ours && same_command,
                          .linked = output->linked,
                          .counts = ours && text_starts_with(output->recipe, COUNTING_RECIPE),
                          .same_command = same_command};

        if (intact && same_recipe)
            continue;
        /* A program that has changed since may be the user's own by now. */
        if (!ours && output->linked && !same_command)
            continue;
        if (!output->linked) {
            Backdated stand_in = file;

            stand_in.path = libtool_object(arena, output->path);
            stand_in.removable = false;
            /* libtool cannot cope with a .lo whose object is gone, and no compiler wrote an
             * archive. */
            file.removable &= !file_exists(stand_in.path) && !is_archive_name(output->path);
            if (!is_backdated(stand_in.path) && !backdate(arena, stand_in, files, error))
                return false;
        }
        if (!backdate(arena, file, files, error))
            return false;
    }
    return true;
}

size_t stale_set_aside(Arena *arena, BackdatedFiles *files, bool linked_only)
{
    size_t moved = 0;

    for (size_t i = 0; i < files->count; i++) {
        Backdated *file = &files->items[i];

        if (!file->removable || (!file->linked && linked_only) || !is_backdated(file->path))
            continue;

        const char *aside = arena_format(arena, "%s/.%s.hone-aside", path_folder(arena, file->path),
                                         path_name(file->path));
        if (!arena->exhausted && rename(file->path, aside) == 0) {
            file->aside = aside;
            moved++;
        }
    }
    return moved;
}

/* Beside objects that were remade, one that counts would be linked with them and fail the link. */
static bool is_in_the_way(Arena *arena, const Backdated *file, const Table *folders)
{
    return file->same_command ||
           (!file->linked && table_has(folders, digest_name(path_folder(arena, file->path))));
}

void stale_restore(const BackdatedFiles *files, const Words *remade, bool failed)
{
    Arena arena = {0};
    Table folders = {0};
    Error ignored; /* a file left old is merely rebuilt once more */

    for (size_t i = 0; i < remade->count; i++)
        table_add_once(&arena, &folders, digest_name(path_folder(&arena, remade->items[i])), 0);
    for (size_t i = 0; i < files->count; i++) {
        const Backdated *file = &files->items[i];

        if (file->aside && file_exists(file->path))
            unlink(file->aside);
        else if (file->aside)
            rename(file->aside, file->path);
        if (is_backdated(file->path) &&
            !(file->counts && (failed || is_in_the_way(&arena, file, &folders))))
            file_set_modified(file->path, file->modified_ns, &ignored);
    }
    arena_free(&arena);
}

bool is_archive_name(const char *path)
{
    return text_ends_with(path, ".a");
}

Words archive_members(Arena *arena, const char *path)
{
    Input input = {.may_map = true};
    Words names = {0};
    Error ignored;

    if (is_archive_name(path) && input_open(&input, path, &ignored)) {
        ArchiveMembers members = elf_read_archive(arena, input.bytes);

        for (size_t i = 0; i < members.count; i++)
            words_add(arena, &names, members.items[i].name);
        input_close(&input, &ignored);
    }
    input_free(&input);
    return names;
}
