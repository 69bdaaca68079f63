#include "toolchain/stale.h"

#include "base/file.h"
#include "base/input.h"
#include "base/path.h"
#include "format/elf.h"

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

bool stale_backdate(Arena *arena, const Outputs *known, const char *recipe, const char *command,
                    BackdatedFiles *files, Error *error)
{
    for (size_t i = 0; i < known->count; i++) {
        const Output *output = &known->items[i];
        bool intact = output_intact(output), same_command = text_equal(output->command, command);
        Backdated file = {output->path, output->modified_ns, intact && same_command,
                          output->linked};

        if (intact && text_equal(output->recipe, recipe))
            continue;
        /* A program that has changed since may be the user's own by now. */
        if (!intact && output->linked && !same_command && !is_backdated(output->path))
            continue;
        if (!output->linked) {
            Backdated stand_in = {libtool_object(arena, output->path), output->modified_ns, false,
                                  false};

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

size_t stale_remove(const BackdatedFiles *files, bool linked_only)
{
    size_t removed = 0;

    for (size_t i = 0; i < files->count; i++) {
        const Backdated *file = &files->items[i];

        if (file->removable && (file->linked || !linked_only) && is_backdated(file->path))
            removed += unlink(file->path) == 0;
    }
    return removed;
}

void stale_restore(const BackdatedFiles *files)
{
    Error ignored; /* a file left old is merely rebuilt once more */

    for (size_t i = 0; i < files->count; i++)
        if (is_backdated(files->items[i].path))
            file_set_modified(files->items[i].path, files->items[i].modified_ns, &ignored);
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
