/* The collector's dealings with the spool (abi/spool_folder.h). It removes no file but a draft. */
#include "collector.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char text[FILE_NAME_BYTES];
} FileName;

static long set_lock(const Spool *spool, int command, struct flock *lock)
{
    lock->l_len = 1;
    return SYSTEM(fcntl, spool->folder, command, lock);
}

int64_t spool_lock(Collector *collector)
{
    Spool *spool = &collector->spool;
    int64_t last = spool->lock;
    uint64_t places = (uint64_t)(SPOOL_LOCK_END - SPOOL_LOCK_FIRST) / 4;

    /* Two locks side by side would become one. */
    spool->lock = SPOOL_LOCK_FIRST + (int64_t)(4 * (system_random() % places)) + !spool->writable;
    set_lock(spool, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = spool->lock});
    return last;
}

void spool_unlock(Collector *collector, int64_t lock)
{
    if (lock)
        set_lock(&collector->spool, F_OFD_SETLK,
                 &(struct flock){.l_type = F_UNLCK, .l_start = lock});
    if (lock == collector->spool.lock)
        collector->spool.lock = 0;
}

bool spool_is_asked(const Collector *collector)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = SPOOL_LOCK_REQUEST};

    return set_lock(&collector->spool, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool is_at_its_path(const Collector *collector)
{
    struct stat held, named;

    return SYSTEM(fstat, collector->spool.folder, &held) == 0 &&
           SYSTEM(newfstatat, AT_FDCWD, collector->settings->folder, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void spool_open(Collector *collector)
{
    Spool *spool = &collector->spool;
    long folder = is_at_its_path(collector) ? -1 : folder_open(collector->settings->folder);
    bool was_writable = spool->writable;

    if (folder >= 0) {
        system_close(spool->folder);
        spool->folder = folder;
        spool->used.until = 0;
        collector->has_news = true;
        for (Series *series = collector->series; series; series = series->next) {
            series->file_size = 0;
            series->changed = true;
        }
    }
    spool->writable = SYSTEM(faccessat, spool->folder, ".", W_OK | X_OK) == 0;
    if (spool->lock && (folder >= 0 || spool->writable != was_writable))
        spool_unlock(collector, spool_lock(collector));
}

bool spool_is_switched_off(const Collector *collector)
{
    struct stat status;

    return SYSTEM(newfstatat, collector->spool.folder, SPOOL_OFF_NAME, &status,
                  AT_SYMLINK_NOFOLLOW) == 0;
}

/* BUILD-PID-PROCESS-IMAGE-PERIOD */
static FileName file_name(const Series *series, const char *suffix)
{
    const SpoolHeader *header = &series->header;
    const uint64_t numbers[] = {header->pid, header->process, header->image, header->period};
    FileName name;

    folder_name_build(name.text, &series->build->facts);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        text_append(name.text, sizeof name.text, i ? "-" : "");
        text_append_number(name.text, sizeof name.text, numbers[i], i == 1 ? 16 : 10,
                           i == 1 ? 16 : 1);
    }
    text_append(name.text, sizeof name.text, suffix);
    return name;
}

static bool rename_file(long folder, const Series *series, const char *from, const char *to)
{
    FileName old_name = file_name(series, from), new_name = file_name(series, to);

    return SYSTEM(renameat, folder, old_name.text, folder, new_name.text) == 0;
}

/* A folder that hands its group on to new files is meant to be shared with that group. */
static bool write_draft(long folder, const char *name, Bytes contents)
{
    struct stat status = {0};

    SYSTEM(fstat, folder, &status);

    long file = SYSTEM(openat, folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       status.st_mode & S_ISGID ? 0640 : 0600);
    bool ok = file >= 0 && system_write_all(file, contents.data, contents.size, 0);
    return (file < 0 || SYSTEM(close, file) == 0) && ok;
}

/* A live and a sealed file of one period are never there together. */
static bool replace_file(long folder, const Series *series, Bytes contents, bool seal)
{
    FileName draft = file_name(series, SPOOL_DRAFT_SUFFIX);
    bool is_direct = seal && !series->file_size;

    if (contents.size && write_draft(folder, draft.text, contents) &&
        rename_file(folder, series, SPOOL_DRAFT_SUFFIX,
                    is_direct ? SPOOL_SEALED_SUFFIX : SPOOL_LIVE_SUFFIX))
        return !seal || is_direct ||
               rename_file(folder, series, SPOOL_LIVE_SUFFIX, SPOOL_SEALED_SUFFIX);
    SYSTEM(unlinkat, folder, draft.text, 0);
    return false;
}

bool spool_write(Collector *collector, Series *series, Bytes contents, bool seal)
{
    long folder = collector->spool.folder;
    size_t more = contents.size > series->file_size ? contents.size - series->file_size : 0;
    bool fits = !more || budget_has_room(collector, more);

    if (!fits || !replace_file(folder, series, contents, seal)) {
        folder_mark_loss(folder, &series->build->facts,
                         fits ? SPOOL_LOSS_WRITE : SPOOL_LOSS_BUDGET);
        return false;
    }
    budget_spend(collector, more);
    series->file_size = contents.size;
    return true;
}
