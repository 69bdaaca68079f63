/* What the file system tells of a file that a compiler's runtime may add to.
 *
 * GCC's runtime adds each run to the .gcda files that it finds. LLVM's does so to a .profraw whose
 * name came from %m, and with %c it counts right in its file. Their contents have no identity, so
 * it is made of the host, the inode and the time of birth. */
#include "workflow/add_shared.h"

#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

enum { MOST_PID_DIGITS = 7 };

static int64_t nanoseconds(struct statx_timestamp time)
{
    return time.tv_sec < 0 || time.tv_sec > UINT32_MAX ? 0
                                                       : time.tv_sec * 1000000000 + time.tv_nsec;
}

/* %m becomes a 64-bit number, an underscore and a number from a pool. */
static bool has_merging_name(const char *path)
{
    return text_matches(path_name(path), LIST("*[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]"
                                              "[0-9][0-9][0-9]_[0-9]*"));
}

static bool process_maps(const char *maps, const char *inode, const char *name)
{
    FILE *file = fopen(maps, "re");
    char *line = NULL;
    size_t size = 0;
    bool found = false;

    while (file && !found && getline(&line, &size, file) > 0)
        found = strstr(line, inode) && strstr(line, name);
    free(line);
    if (file)
        fclose(file);
    return found;
}

/* %c leaves nothing in the name, but the program has the file in its memory. Only %p, which puts
 * the process id into the name, keeps the next run from beginning the same file anew. */
static bool is_counted_in(Arena *arena, const char *path, uint64_t inode)
{
    const char *name = path_name(path);

    for (const char *at = name; *at;) {
        size_t digits = strspn(at, "0123456789");

        if (digits && digits <= MOST_PID_DIGITS &&
            process_maps(arena_format(arena, "/proc/%.*s/maps", (int)digits, at),
                         arena_format(arena, " %" PRIu64 " ", inode), name))
            return true;
        at += digits ? digits : 1;
    }
    return false;
}

void growth_note_file(const Adder *adder, Arrival *arrival, const Source *source, bool is_gcda)
{
    Arena *arena = &arrival->arena;
    const char *path = source->path;
    struct utsname system;
    struct statx status;

    /* A .gcda with a map beside it is one that Hone wrote. */
    if (adder->request->copy_number ||
        (is_gcda && file_exists(gcc_companion(arena, path, GCC_MAP_SUFFIX))) ||
        statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
        uname(&system) != 0)
        return;

    int64_t changed = nanoseconds(status.stx_ctime);
    ArrivingFile *file = ARRAY_ADD(arena, &arrival->growing);
    if (!file)
        return;
    *file = (ArrivingFile){
        .path = adder_stored_path(adder, arena, path),
        .name = is_gcda ? source->name : "",
        .born_ns = status.stx_mask & STATX_BTIME ? nanoseconds(status.stx_btime) : 0,
        .is_copy = nanoseconds(status.stx_mtime) != changed,
        .may_grow = is_gcda || has_merging_name(path) || is_counted_in(arena, path, status.stx_ino),
    };
    /* What is copied over a file may be any other file, so each such copy has its own identity. */
    if (file->born_ns)
        file->identity = digest_name(arena_format(arena, "%s %" PRIu64 " %" PRId64 " %" PRId64,
                                                  system.nodename, (uint64_t)status.stx_ino,
                                                  file->born_ns, file->is_copy ? changed : 0));
}
