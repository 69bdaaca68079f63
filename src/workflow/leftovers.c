#include "workflow/leftovers.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>

/* A file system that keeps no times of birth has no leftovers. */
static bool was_created(const char *path, int64_t since_ns, int64_t until_ns)
{
    struct statx status;

    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) != 0 ||
        !(status.stx_mask & STATX_BTIME))
        return false;

    int64_t born_ns =
        nanoseconds_of((struct timespec){status.stx_btime.tv_sec, status.stx_btime.tv_nsec});
    return born_ns >= since_ns && born_ns < until_ns;
}

static bool move_into(Arena *arena, const char *path, const char *folder, const char *name)
{
    const char *target = path_join(arena, folder, name);

    return folder_create(path_folder(arena, target), &(Error){0}) && rename(path, target) == 0;
}

const char *leftovers_set_aside(Arena *arena, const FileWatch *watch, int64_t until_ns,
                                const char *folder)
{
    char *roots[] = {(char *)watch->directory, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_COMFOLLOW | FTS_NOSTAT, NULL);
    const char *first = NULL;

    if (!tree)
        return NULL;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        const char *path = entry->fts_path, *name = path_shorten(watch->directory, path);

        if (!entry->fts_level || entry->fts_info == FTS_DP)
            continue;
        if (text_equal(path, watch->store_folder) ||
            text_matches(entry->fts_name, LIST(".git", ".hg", ".svn"))) {
            fts_set(tree, entry, FTS_SKIP);
        } else if (was_created(path, watch->since_ns, until_ns) &&
                   !behavior_writes(watch->reference, name) &&
                   move_into(arena, path, folder, name)) {
            first = first ? first : arena_text(arena, name);
            fts_set(tree, entry, FTS_SKIP);
        }
    }
    fts_close(tree);
    return first;
}
