/* Whether the tree has ended. It goes on while a member does, and while any process has its token:
 * such a one may be in the midst of an exec, or about to start a sampled program. One process at a
 * time is watched, at first the founder. */
#include "collector.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

/* Until then, process ids cannot have gone round. */
static const int64_t young_age = SECOND;

void tree_start(Collector *collector)
{
    collector->tree = (Tree){.began = system_clock(CLOCK_MONOTONIC),
                             .watched = SYSTEM(pidfd_open, collector->founder->pid),
                             .founder_lives = true};
}

void tree_note_end_of_watched(Collector *collector)
{
    system_close(collector->tree.watched);
    collector->tree.watched = -1;
    collector->tree.founder_lives = false;
}

static long watch_if_descendant(const Collector *collector, const char *name)
{
    uint64_t pid;

    if (!text_read_number(&name, 10, &pid) || !pid ||
        proc_token((long)pid) != collector->founder->token)
        return -1;

    long watched = SYSTEM(pidfd_open, pid);
    if (SYSTEM(ppoll, &((struct pollfd){(int)watched, POLLIN, 0}), 1, &(struct timespec){0}) == 0)
        return watched;
    system_close(watched);
    return -1;
}

/* A position in /proc is a process id plus 258. */
static long find_descendant(const Collector *collector, int64_t now)
{
    enum { FIRST_PROCESS_POSITION = 258 };
    _Alignas(struct dirent64) char entries[PAGE];
    long folder = SYSTEM(openat, AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY), watched = -1;

    if (now - collector->tree.began < young_age)
        SYSTEM(lseek, folder, FIRST_PROCESS_POSITION + collector->pid + 1, SEEK_SET);
    for (long size;
         watched < 0 && (size = SYSTEM(getdents64, folder, entries, sizeof entries)) > 0;)
        for (long at = 0; watched < 0 && at < size;
             at += ((struct dirent64 *)(entries + at))->d_reclen)
            watched = watch_if_descendant(collector, ((struct dirent64 *)(entries + at))->d_name);
    system_close(folder);
    return watched;
}

bool tree_has_ended(Collector *collector, int64_t now)
{
    Tree *tree = &collector->tree;

    /* Before Linux 5.3 no process can be watched. */
    if (tree->founder_lives && tree->watched < 0)
        tree->founder_lives = SYSTEM(kill, collector->founder->pid, 0) != -ESRCH;
    if (tree->founder_lives || tree->watched >= 0)
        return false;
    members_sweep(collector, false);
    if (collector->members)
        return false;
    series_save_all(collector, SAVE_LAST);
    spool_unlock(collector, collector->spool.lock);
    tree->watched = find_descendant(collector, now);
    return tree->watched < 0;
}
