/* How much more the spool may take. Measuring a folder of many files is slow, so a measurement is
 * trusted for a thousand times as long as it took. Collectors pass it on to each other in an
 * extended attribute of the folder, where the file system has those. */
#include "collector.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { TRUSTED_LENGTHS = 1000, ENTRIES_BYTES = 8 * PAGE };

static const char attribute[] = "user.hone.used";
static const int64_t least_worth_sharing = 200 * MILLISECOND, longest_trust = 600 * SECOND;

static uint64_t size_of(long folder, const char *name)
{
    struct stat status = {0};

    if (text_has_suffix(name, SPOOL_SEALED_SUFFIX) || text_has_suffix(name, SPOOL_LIVE_SUFFIX) ||
        text_has_suffix(name, SPOOL_DRAFT_SUFFIX))
        SYSTEM(newfstatat, folder, name, &status, AT_SYMLINK_NOFOLLOW);
    return (uint64_t)status.st_size;
}

static void share(const Spool *spool)
{
    if (spool->used.until - system_clock(CLOCK_REALTIME) > least_worth_sharing)
        SYSTEM(fsetxattr, spool->folder, attribute, &spool->used, sizeof spool->used);
}

static void measure(Spool *spool, int64_t now)
{
    _Alignas(struct dirent64) char entries[ENTRIES_BYTES];
    int64_t start = system_clock(CLOCK_THREAD_CPUTIME_ID);

    spool->used.bytes = 0;
    SYSTEM(lseek, spool->folder, 0, SEEK_SET);
    for (long size; (size = SYSTEM(getdents64, spool->folder, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
            spool->used.bytes +=
                size_of(spool->folder, ((struct dirent64 *)(entries + at))->d_name);

    int64_t trust = TRUSTED_LENGTHS * (system_clock(CLOCK_THREAD_CPUTIME_ID) - start);
    spool->used.until = now + (trust < longest_trust ? trust : longest_trust);
    share(spool);
}

static bool is_current(const Usage *usage, int64_t now)
{
    return usage->until > now && usage->until - now <= longest_trust;
}

bool budget_has_room(Collector *collector, uint64_t more)
{
    Spool *spool = &collector->spool;
    uint64_t budget = collector->settings->budget;
    int64_t now = system_clock(CLOCK_REALTIME);
    Usage shared = {0};

    SYSTEM(fgetxattr, spool->folder, attribute, &shared, sizeof shared);
    if (is_current(&shared, now))
        spool->used = shared;
    else if (!is_current(&spool->used, now))
        measure(spool, now);
    return more <= budget && spool->used.bytes <= budget - more;
}

void budget_spend(Collector *collector, uint64_t more)
{
    collector->spool.used.bytes += more;
    if (more)
        share(&collector->spool);
}
