#include "base/path.h"

#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *path_stem(Arena *arena, const char *path)
{
    const char *name = path_name(path), *dot = strrchr(name, '.');

    return dot && dot != name ? arena_text_n(arena, name, (size_t)(dot - name)) : name;
}

const char *path_folder(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return ".";
    return slash == path ? "/" : arena_text_n(arena, path, (size_t)(slash - path));
}

const char *path_join(Arena *arena, const char *folder, const char *name)
{
    return arena_format(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

const char *path_clean(Arena *arena, const char *path)
{
    bool absolute = *path == '/';
    Words parts = {0};

    while (*path) {
        size_t length = strcspn(path, "/");
        const char *part = arena_text_n(arena, path, length);
        bool up = text_equal(part, "..");

        path += length + (path[length] == '/');
        if (up && parts.count && !text_equal(parts.items[parts.count - 1], ".."))
            parts.count--;
        else if (*part && !text_equal(part, ".") && !(up && absolute))
            words_add(arena, &parts, part);
    }
    if (!absolute && !parts.count)
        return ".";
    return arena_format(arena, "%s%s", absolute ? "/" : "", words_join(arena, &parts, "/"));
}

const char *path_absolute(Arena *arena, const char *base, const char *path)
{
    return path_clean(arena, *path == '/' ? path : path_join(arena, base, path));
}

const char *path_below(const char *folder, const char *path)
{
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);

    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

const char *path_shorten(const char *folder, const char *path)
{
    const char *below = path_below(folder, path);

    return below ? below : path;
}

size_t path_depth(const char *path)
{
    size_t depth = 1;

    for (; *path; path++)
        depth += *path == '/';
    return depth;
}

size_t path_shared_tail(const char *a, const char *b)
{
    size_t i = strlen(a), j = strlen(b), shared = 0;

    while (i && j && a[i - 1] == b[j - 1]) {
        i--, j--;
        shared += a[i] != '/' && (!i || a[i - 1] == '/') && (!j || b[j - 1] == '/');
    }
    return shared;
}

bool path_current(Arena *arena, const char **folder, Error *error)
{
    char current[PATH_MAX];

    if (!getcwd(current, sizeof current))
        return FAIL_ERRNO(error, "cannot find the current folder");
    *folder = arena_text(arena, current);
    return arena_check(arena, error);
}

static bool is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *path_search(Arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? name : NULL;

    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        size_t length = strcspn(folders, ":");
        const char *path =
            path_join(arena, length ? arena_text_n(arena, folders, length) : ".", name);

        if (is_program(path))
            return path;
        folders += length;
        if (!*folders)
            return NULL;
    }
}
