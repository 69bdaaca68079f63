/* How much more the spool may take. */
#include "runtime.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { BUILDS_REMEMBERED = 16 };

/* The finished files of one build have one size, which spares asking for each of thousands. */
typedef struct {
    uint64_t build, size;
} KnownSize;

static uint64_t size_of(long folder, const char *name, KnownSize *known)
{
    bool is_draft = text_has_suffix(name, SPOOL_DRAFT_SUFFIX);
    const char *rest = name;
    struct stat status = {0};
    uint64_t build = 0;

    if (!is_draft && !text_has_suffix(name, SPOOL_SEALED_SUFFIX) &&
        !text_has_suffix(name, SPOOL_LIVE_SUFFIX))
        return 0;
    if (is_draft || !text_read_number(&rest, 16, &build) || *rest != '-')
        build = 0;
    known += build % BUILDS_REMEMBERED;
    if (build && known->build == build)
        return known->size;
    if (SYSTEM(newfstatat, folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && build)
        *known = (KnownSize){build, (uint64_t)status.st_size};
    return (uint64_t)status.st_size;
}

static uint64_t bytes_left(Process *process, long folder)
{
    KnownSize known[BUILDS_REMEMBERED] = {0};
    uint64_t used = 0, budget = process->settings.budget;
    char *entries = process->scratch;

    for (long size; used < budget &&
                    (size = SYSTEM(getdents64, folder, entries, sizeof process->scratch)) > 0;)
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
            used += size_of(folder, ((struct dirent64 *)(entries + at))->d_name, known);
    return used < budget ? budget - used : 0;
}

/* Writing past the host's limit on a file's size would send it SIGXFSZ. */
uint64_t budget_for_file(Process *process, long folder)
{
    uint64_t left = bytes_left(process, folder);
    struct rlimit limit = {0};

    SYSTEM(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    return limit.rlim_cur < left ? limit.rlim_cur : left;
}
