#include "base/file.h"

#include "base/clock.h"
#include "base/input.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <unistd.h>

bool file_read(Arena *arena, const char *path, Bytes *bytes, Error *error)
{
    Input input = {0};
    bool ok = input_open(&input, path, error) && input_close(&input, error);

    *bytes = buffer_into_bytes(&input.copy, arena);
    return ok && arena_check(arena, error);
}

size_t file_peek(const char *path, void *start, size_t size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0)
        return 0;

    ssize_t got = read(descriptor, start, size);
    close(descriptor);
    return got < 0 ? 0 : (size_t)got;
}

/* A file being written beside the one that it will replace. */
typedef struct {
    int descriptor;
    const char *path, *target;
} Draft;

static bool draft_open(Arena *arena, Draft *draft, const char *target, mode_t mode, Error *error)
{
    static atomic_uint serial;
    int folder_length = (int)(path_name(target) - target);

    for (unsigned attempt = 0;; attempt++) {
        const char *path = arena_format(arena, "%.*s.hone-%ld-%u.tmp", folder_length, target,
                                        (long)getpid(), serial++);

        if (!arena_check(arena, error))
            return false;

        int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor >= 0) {
            *draft = (Draft){descriptor, path, target};
            return true;
        }
        if (errno != EEXIST || attempt == 1000)
            return FAIL_ERRNO(error, "cannot write %s", target);
    }
}

static bool draft_close(const Draft *draft, bool written, Error *error)
{
    bool ok = written || FAIL_ERRNO(error, "cannot write %s", draft->target);

    if (close(draft->descriptor) != 0 && ok)
        return FAIL_ERRNO(error, "cannot write %s", draft->target);
    return ok;
}

/* Puts the draft in its target's place if all has gone well, and removes it otherwise. */
static bool draft_finish(const Draft *draft, bool ok, Error *error)
{
    if (!draft->path)
        return ok;
    if (ok && rename(draft->path, draft->target) != 0)
        ok = FAIL_ERRNO(error, "cannot write %s", draft->target);
    if (!ok)
        unlink(draft->path);
    return ok;
}

static bool write_all(int descriptor, Bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t put = TEMP_FAILURE_RETRY(write(descriptor, bytes.data + done, bytes.size - done));

        if (put < 0)
            return false;
        done += (size_t)put;
    }
    return true;
}

/* Renaming over a device, a pipe or a link such as /dev/stdout would destroy it. Whoever opened the
 * file behind such a link has emptied it, or meant to append. */
static bool write_through(const char *path, Bytes bytes, Error *error)
{
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool ok = (descriptor >= 0 && write_all(descriptor, bytes)) ||
              FAIL_ERRNO(error, "cannot write %s", path);

    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

/* The file that `path` leads to, which need not exist; NULL if it leads to an open descriptor. */
static const char *follow_links(Arena *arena, const char *path)
{
    enum { MOST_LINKS = 40 };
    char target[PATH_MAX];

    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t size = readlink(path, target, sizeof target);
        struct statfs system;

        if (size <= 0)
            return path;

        const char *folder = path_folder(arena, path);
        if (statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
            break;
        path = arena_text_n(arena, target, (size_t)size);
        path = *path == '/' ? path : path_join(arena, folder, path);
    }
    return NULL;
}

typedef enum { WRITE_SCRATCH, WRITE_KEPT, WRITE_PRIVATE } WriteKind;

static bool write_draft(Arena *arena, const char *path, Bytes bytes, WriteKind kind, Draft *draft,
                        Error *error)
{
    bool secret = kind == WRITE_PRIVATE;
    const char *target = follow_links(arena, path);
    struct stat status;
    bool exists = stat(path, &status) == 0;

    if (!target || (exists && !S_ISREG(status.st_mode)))
        return write_through(path, bytes, error);
    if (!draft_open(arena, draft, target, secret ? 0600 : 0666, error))
        return false;
    /* A private file stays private. Some file systems have no modes, which is no failure. */
    if (exists && !secret)
        fchmod(draft->descriptor, status.st_mode & 0777);

    bool written = write_all(draft->descriptor, bytes);
    /* The disk starts on each draft at once, so that syncing many takes little longer than one. */
    if (written && kind != WRITE_SCRATCH)
        sync_file_range(draft->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    return draft_close(draft, written, error);
}

/* Takes a file or a folder. It is no failure if that cannot be read, or if its file system cannot
 * sync. */
static bool sync_path(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        return errno == EACCES;

    int failure = fsync(descriptor) == 0 ? 0 : errno;
    close(descriptor);
    errno = failure;
    return !failure || failure == EINVAL || failure == ENOTSUP;
}

/* The files are whole under either name by now, so a failure here is not reported. */
static void sync_folders(Arena *arena, const Draft *drafts, size_t count)
{
    const char *last = NULL;

    for (size_t i = 0; i < count; i++) {
        const char *folder = drafts[i].path ? path_folder(arena, drafts[i].target) : last;

        if (folder && !text_equal(folder, last))
            sync_path(folder);
        last = folder;
    }
}

static bool write_files(const FileContents *files, size_t count, WriteKind kind, Error *error)
{
    Arena arena = {0};
    Draft *drafts = arena_alloc(&arena, count, sizeof *drafts);
    bool ok = drafts || FAIL_MEMORY(error);

    for (size_t i = 0; ok && i < count; i++)
        ok = write_draft(&arena, files[i].path, files[i].bytes, kind, &drafts[i], error);
    for (size_t i = 0; ok && kind != WRITE_SCRATCH && i < count; i++)
        if (drafts[i].path && !sync_path(drafts[i].path))
            ok = FAIL_ERRNO(error, "cannot write %s", drafts[i].target);
    for (size_t i = 0; drafts && i < count; i++)
        ok = draft_finish(&drafts[i], ok, error);
    if (ok && kind != WRITE_SCRATCH)
        sync_folders(&arena, drafts, count);
    arena_free(&arena);
    return ok;
}

bool file_write(const char *path, Bytes bytes, Error *error)
{
    return write_files(&(FileContents){path, bytes}, 1, WRITE_SCRATCH, error);
}

bool file_save(const char *path, Bytes bytes, Error *error)
{
    return write_files(&(FileContents){path, bytes}, 1, WRITE_KEPT, error);
}

bool file_write_private(const char *path, Bytes bytes, Error *error)
{
    return write_files(&(FileContents){path, bytes}, 1, WRITE_PRIVATE, error);
}

bool files_write(const FileContents *files, size_t count, Error *error)
{
    return write_files(files, count, WRITE_KEPT, error);
}

static bool send_all(int from, int to)
{
    ssize_t sent;

    do
        sent = TEMP_FAILURE_RETRY(sendfile(to, from, NULL, 1 << 30));
    while (sent > 0);
    return sent == 0;
}

bool file_copy(const char *from, const char *to, int64_t modified_ns, Error *error)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    struct stat status;
    Arena arena = {0};
    Draft draft;

    if (source < 0)
        return FAIL_ERRNO(error, "cannot read %s", from);

    bool ok = draft_open(&arena, &draft, to, 0666, error);
    if (ok) {
        bool written = fstat(source, &status) == 0 && send_all(source, draft.descriptor) &&
                       fchmod(draft.descriptor, status.st_mode & 07777) == 0 &&
                       file_set_modified(draft.path, modified_ns, error);
        ok = draft_finish(&draft, draft_close(&draft, written, error), error);
    }
    arena_free(&arena);
    close(source);
    return ok;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int64_t file_modified_ns(const struct stat *status)
{
    return nanoseconds_of(status->st_mtim);
}

int64_t file_changed_ns(const struct stat *status)
{
    return nanoseconds_of(status->st_ctim);
}

const char *file_identity(Arena *arena, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return "";
    return arena_format(arena, "%ju %jd %jd", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                        (intmax_t)file_modified_ns(&status));
}

bool file_set_modified(const char *path, int64_t modified_ns, Error *error)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, timespec_of(modified_ns)};

    return utimensat(AT_FDCWD, path, times, 0) == 0 ||
           FAIL_ERRNO(error, "cannot set the time of %s", path);
}

bool folder_create(const char *path, Error *error)
{
    char partial[PATH_MAX];
    size_t length = strlen(path);

    if (length >= sizeof partial)
        return FAIL(error, "cannot create %s: the path is too long", path);
    if (file_is_folder(path))
        return true;
    for (size_t i = 1; i <= length; i++) {
        if (path[i] != '/' && path[i])
            continue;
        memcpy(partial, path, i);
        partial[i] = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            return FAIL_ERRNO(error, "cannot create the folder %s", partial);
    }
    return file_is_folder(path) || FAIL(error, "%s is in the way: it is not a folder", path);
}

bool folder_create_temporary(Arena *arena, const char *parent, const char *prefix,
                             const char **path, Error *error)
{
    char pattern[PATH_MAX];

    if (!parent)
        parent = getenv("TMPDIR");
    if (!parent || *parent != '/')
        parent = "/tmp";
    snprintf(pattern, sizeof pattern, "%s/%s-XXXXXX", parent, prefix);
    if (!mkdtemp(pattern))
        return FAIL_ERRNO(error, "cannot create a folder in %s", parent);
    *path = arena_text(arena, pattern);
    return arena_check(arena, error);
}

static FTS *open_tree(const char *root, int options)
{
    char *roots[] = {(char *)root, NULL};

    return fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | options, NULL);
}

void folder_remove(const char *path)
{
    FTS *tree = path ? open_tree(path, FTS_XDEV) : NULL;

    if (!tree)
        return;
    for (FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D)
            remove(entry->fts_path);
    fts_close(tree);
}

bool folder_list(Arena *arena, const char *root, FolderFilter filter, Words *paths, Error *error)
{
    FTS *tree = open_tree(root, FTS_COMFOLLOW);
    bool ok = true;

    if (!tree)
        return FAIL_ERRNO(error, "cannot list %s", root);
    for (FTSENT *entry; ok && (entry = fts_read(tree));) {
        int kind = entry->fts_info;

        if (kind == FTS_D) {
            if (text_equal(entry->fts_path, filter.skip) ||
                (filter.lenient && text_matches(entry->fts_name, LIST(".git", ".hg", ".svn"))))
                fts_set(tree, entry, FTS_SKIP);
            else if (filter.enter)
                filter.enter(filter.context, entry->fts_path);
        } else if (kind == FTS_F) {
            if (file_changed_ns(entry->fts_statp) >= filter.changed_since_ns)
                words_add(arena, paths, arena_text(arena, entry->fts_path));
        } else if ((kind == FTS_SL && filter.links) ||
                   (kind == FTS_NS && entry->fts_errno == ENOENT && filter.vanished)) {
            words_add(arena, paths, arena_text(arena, entry->fts_path));
        } else if ((kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) && !filter.lenient) {
            ok = FAIL(error, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
        }
    }
    fts_close(tree);
    words_sort(paths);
    return ok && arena_check(arena, error);
}
