/* Opening the spool, and marking losses in it. */
#include "protocol.h"

#include <errno.h>
#include <fcntl.h>

enum { BUILD_BYTES_IN_NAME = 8 };

static void create_folders(const char *folder)
{
    char path[PATH_MAX] = {0};

    for (size_t i = 0; folder[i]; i++) {
        path[i] = folder[i];
        if (!folder[i + 1] || folder[i + 1] == '/')
            SYSTEM(mkdirat, AT_FDCWD, path, folder[i + 1] ? 0755 : 0700);
    }
}

long folder_open(const char *path)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    long folder = SYSTEM(openat, AT_FDCWD, path, flags);

    if (folder != -ENOENT)
        return folder;
    create_folders(path);
    return SYSTEM(openat, AT_FDCWD, path, flags);
}

void folder_name_build(char *name, const ImageFacts *facts)
{
    *name = 0;
    for (size_t i = 0; i < BUILD_BYTES_IN_NAME; i++)
        text_append_number(name, FILE_NAME_BYTES, i < facts->build_size ? facts->build[i] : 0, 16,
                           2);
    text_append(name, FILE_NAME_BYTES, "-");
}

void folder_mark_loss(long folder, const ImageFacts *facts, const char *reason)
{
    char name[FILE_NAME_BYTES];

    folder_name_build(name, facts);
    text_append(name, sizeof name, reason);
    text_append(name, sizeof name, SPOOL_LOSS_SUFFIX);
    system_close(SYSTEM(openat, folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    SYSTEM(utimensat, folder, name, NULL, AT_SYMLINK_NOFOLLOW);
}
