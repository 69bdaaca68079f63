/* Each folder is probed for locks just before its names are read, so a collector that ends in
 * between has saved by then. A tree without collectors is listed once. Otherwise all of them are
 * asked together, and the tree is listed again when they have answered. */
#include "format/spool_folder.h"

#include "abi/spool.h"
#include "abi/spool_folder.h"
#include "base/clock.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Each request holds a descriptor. */
enum { MOST_REQUESTS = 128, PATIENCE_SECONDS = 5, POLL_NS = 1000000 };

static const struct {
    const char *reason, *text;
} marks[] = {
    {SPOOL_LOSS_BUDGET, "counts were lost, as the spool had filled its budget; delete .hraw files "
                        "once they are added, or raise HONE_PROFILE_BUDGET_MB"},
    {SPOOL_LOSS_WRITE, "counts were lost, as they could not be written; make room on the disk, "
                       "and check the program's limit on file sizes (ulimit -f)"},
    {SPOOL_LOSS_START,
     "counts were lost, as a program's collector could not start or could not take it in; check "
     "its limits on processes, memory and open files, and its sandbox (see docs/runtime.md)"},
};

static const char unknown_mark[] =
    "counts were lost, for a reason that this Hone does not know; read the spool with the release "
    "that built the program";
static const char unwritable[] =
    "counts are being lost, as a running program cannot create files in the spool; let the user "
    "that starts it write there, on a file system that is not read-only";

typedef struct {
    int64_t start, end;
} Range;

typedef struct {
    const char *folder;
    int descriptor;
    ARRAY(int64_t) locks; /* of the collectors that have yet to answer */
} Request;

typedef struct {
    Arena *arena;
    Spools *spools;
    const Progress *progress;
    Request requests[MOST_REQUESTS];
    size_t count;
    const char *denied; /* the first folder that may not be read */
    bool asked, failed;
    Error *error;
} Meeting;

static uint64_t identity_of(const struct stat *status)
{
    return table_mix(status->st_dev, status->st_ino);
}

/* Finds any one lock within the range. A file system without locks has none. */
static bool find_lock(int descriptor, Range range, Range *found)
{
    struct flock lock = {
        .l_type = F_WRLCK, .l_start = range.start, .l_len = range.end - range.start};

    if (range.start >= range.end || fcntl(descriptor, F_OFD_GETLK, &lock) != 0 ||
        lock.l_type == F_UNLCK)
        return false;
    found->start = lock.l_start;
    found->end =
        lock.l_len && lock.l_start < range.end - lock.l_len ? lock.l_start + lock.l_len : range.end;
    return true;
}

/* Longer locks are some other program's. */
static void list_locks(Arena *arena, Request *request)
{
    ARRAY(Range) ranges = {0};
    Range range = {SPOOL_LOCK_FIRST, SPOOL_LOCK_END}, found;

    for (size_t next = 0;; range = ranges.items[next++]) {
        for (; find_lock(request->descriptor, range, &found); range.end = found.start) {
            Range *above = ARRAY_ADD(arena, &ranges);
            int64_t *lock = found.end - found.start == 1 ? ARRAY_ADD(arena, &request->locks) : NULL;

            if (above)
                *above = (Range){found.end, range.end};
            if (lock)
                *lock = found.start;
        }
        if (next == ranges.count)
            return;
    }
}

static bool is_answered(Request *request)
{
    for (; request->locks.count; request->locks.count--) {
        int64_t offset = request->locks.items[request->locks.count - 1];

        if (find_lock(request->descriptor, (Range){offset, offset + 1}, &(Range){0}))
            return false;
    }
    return true;
}

/* A request ends as soon as it is answered, since collectors save for as long as they see one. */
static void end_answered(Meeting *meeting)
{
    size_t kept = 0;

    for (size_t i = 0; i < meeting->count; i++) {
        if (is_answered(&meeting->requests[i]))
            close(meeting->requests[i].descriptor);
        else
            meeting->requests[kept++] = meeting->requests[i];
    }
    meeting->count = kept;
}

static bool await_answers(Meeting *meeting)
{
    double began = clock_seconds();

    for (end_answered(meeting); meeting->count && !meeting->failed; end_answered(meeting)) {
        if (clock_seconds() - began > PATIENCE_SECONDS)
            break;
        meeting->failed = !progress_check(meeting->progress, meeting->error);
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
    if (meeting->count && !meeting->failed)
        progress_tell(meeting->progress, PROGRESS_WARNING,
                      "%s%s: a collector did not save within %d s, so its latest counts are "
                      "missing; it may be stopped or its disk slow, so try again later",
                      meeting->requests[0].folder,
                      meeting->count > 1
                          ? arena_format(meeting->arena, " and %zu more", meeting->count - 1)
                          : "",
                      PATIENCE_SECONDS);
    while (meeting->count)
        close(meeting->requests[--meeting->count].descriptor);
    return !meeting->failed && arena_check(meeting->arena, meeting->error);
}

static void note_unwritable(Meeting *meeting, const Request *request)
{
    for (size_t i = 0; i < request->locks.count; i++) {
        if (request->locks.items[i] % 2 == 0)
            continue;
        losses_add(meeting->arena, &meeting->spools->losses,
                   (Loss){"unwritable", unwritable, request->folder, "", "", time(NULL), false});
        return;
    }
}

/* A folder that cannot be opened is reported by whatever reads it next. */
static void ask(void *context, const char *folder)
{
    Meeting *meeting = context;
    Table *attended = &meeting->spools->attended;
    struct flock lock = {.l_type = F_RDLCK, .l_start = SPOOL_LOCK_REQUEST, .l_len = 1};
    Request request = {.descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    struct stat status;

    if (request.descriptor < 0) {
        if (errno == EACCES && !meeting->denied)
            meeting->denied = arena_text(meeting->arena, folder);
        return;
    }
    if (meeting->failed ||
        !find_lock(request.descriptor, (Range){SPOOL_LOCK_FIRST, SPOOL_LOCK_END}, &(Range){0}) ||
        fstat(request.descriptor, &status) != 0 || table_has(attended, identity_of(&status)) ||
        fcntl(request.descriptor, F_OFD_SETLK, &lock) != 0) {
        close(request.descriptor);
        return;
    }
    request.folder = path_clean(meeting->arena, folder);
    table_add(meeting->arena, attended, identity_of(&status), 0);
    list_locks(meeting->arena, &request);
    note_unwritable(meeting, &request);
    meeting->requests[meeting->count++] = request;
    meeting->asked = true;
    if (meeting->count == MOST_REQUESTS)
        await_answers(meeting);
}

bool spool_is_mark(const char *path)
{
    return text_ends_with(path, SPOOL_LOSS_SUFFIX);
}

static void read_mark(Arena *arena, Spools *spools, const char *path)
{
    const char *name = path_stem(arena, path), *dash = strchr(name, '-');
    struct stat status;

    if (stat(path, &status) != 0 || table_has(&spools->marks, identity_of(&status)))
        return;

    Loss loss = {.kind = dash ? dash + 1 : name,
                 .text = unknown_mark,
                 .place = path_clean(arena, path_folder(arena, path)),
                 .host = "",
                 .build_id = dash ? arena_text_n(arena, name, (size_t)(dash - name)) : "",
                 .time = status.st_mtime};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_equal(loss.kind, marks[i].reason))
            loss.text = marks[i].text;
    table_add(arena, &spools->marks, identity_of(&status), 0);
    losses_add(arena, &spools->losses, loss);
}

void spool_explain_denial(const char *path, Error *error)
{
    struct stat status;

    if (access(path, R_OK) != 0 && errno == EACCES && stat(path, &status) == 0)
        error_append(
            error,
            "; it belongs to user %ju and has the mode %04o, and you are user %ju, so read "
            "it as its owner or as root",
            (uintmax_t)status.st_uid, status.st_mode & ALLPERMS, (uintmax_t)getuid());
}

bool spools_list(Arena *arena, Spools *spools, const char *root, FolderFilter filter,
                 const Progress *progress, Words *paths, Error *error)
{
    Meeting meeting = {.arena = arena, .spools = spools, .progress = progress, .error = error};
    FolderFilter asking = filter;
    Words found = {0};

    asking.enter = ask;
    asking.context = &meeting;

    bool listed = folder_list(arena, root, asking, &found, error);
    if (!await_answers(&meeting))
        return false;
    if (meeting.asked) {
        found = (Words){0};
        listed = folder_list(arena, root, filter, &found, error);
    }
    if (!listed && meeting.denied)
        spool_explain_denial(meeting.denied, error);
    for (size_t i = 0; listed && i < found.count; i++) {
        if (spool_is_mark(found.items[i]))
            read_mark(arena, spools, found.items[i]);
        else
            words_add(arena, paths, found.items[i]);
    }
    return listed && arena_check(arena, error);
}

bool spools_meet_file(Arena *arena, Spools *spools, const char *path, const Progress *progress,
                      Error *error)
{
    Meeting meeting = {.arena = arena, .spools = spools, .progress = progress, .error = error};

    if (spool_is_mark(path))
        read_mark(arena, spools, path);
    else if (text_ends_with(path, SPOOL_LIVE_SUFFIX))
        ask(&meeting, path_folder(arena, path));
    return await_answers(&meeting);
}

bool spools_is_attended(const Spools *spools, const char *folder)
{
    struct stat status;

    return stat(folder, &status) == 0 && table_has(&spools->attended, identity_of(&status));
}

static bool has_losses(Arena *arena, const Spools *spools, const char *folder)
{
    const char *place = path_clean(arena, folder);

    for (size_t i = 0; i < spools->losses.count; i++)
        if (text_equal(spools->losses.items[i].place, place))
            return true;
    return false;
}

void spools_explain_empty(Arena *arena, const Spools *spools, const char *folder, Error *error)
{
    struct stat status;

    if (has_losses(arena, spools, folder))
        error_append(error, ", as its counts were lost");
    else if (file_exists(path_join(arena, folder, SPOOL_OFF_NAME)))
        error_append(error, ". Its file `" SPOOL_OFF_NAME "` stops all sampling; delete that");
    else if (spools_is_attended(spools, folder))
        error_append(error, ". A program samples into it, but no burst has fallen into its work "
                            "yet; put it under load, and try again");
    else if (stat(folder, &status) == 0)
        error_append(error,
                     ". If it is a spool, check that the program's HONE_PROFILE_DIR names it, and "
                     "that the program may write there: it belongs to user %ju and has the mode "
                     "%04o. A run that is too short for a burst leaves no file; raise "
                     "HONE_SAMPLE_RATE for such runs",
                     (uintmax_t)status.st_uid, status.st_mode & ALLPERMS);
}
