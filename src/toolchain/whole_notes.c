/* Preloaded into GCC. It goes back in its notes to fill in the length of each record, which costs
 * some ten thousand system calls for each file. This keeps the notes in memory until they are
 * whole. */
#include "toolchain/names.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    int descriptor;
    char *data;
    size_t at, size, capacity;
} Notes;

static ssize_t write_notes(void *cookie, const char *bytes, size_t size)
{
    Notes *notes = cookie;
    size_t end = notes->at + size;

    if (end > notes->capacity) {
        char *grown = realloc(notes->data, 2 * end);

        if (!grown)
            return 0;
        notes->data = grown;
        notes->capacity = 2 * end;
    }
    memcpy(notes->data + notes->at, bytes, size);
    notes->at = end;
    notes->size = end > notes->size ? end : notes->size;
    return (ssize_t)size;
}

static int seek_notes(void *cookie, off64_t *offset, int whence)
{
    Notes *notes = cookie;

    *offset += (off64_t)(whence == SEEK_SET ? 0 : whence == SEEK_CUR ? notes->at : notes->size);
    if (*offset < 0 || (size_t)*offset > notes->size)
        return -1;
    notes->at = (size_t)*offset;
    return 0;
}

static int close_notes(void *cookie)
{
    Notes *notes = cookie;
    bool written = write(notes->descriptor, notes->data, notes->size) == (ssize_t)notes->size;
    bool closed = close(notes->descriptor) == 0;

    free(notes->data);
    free(notes);
    return written && closed ? 0 : EOF;
}

static bool is_listing(int descriptor)
{
    struct stat given, listing;

    return fstat(descriptor, &given) == 0 && fstat(LISTING_DESCRIPTOR, &listing) == 0 &&
           given.st_dev == listing.st_dev && given.st_ino == listing.st_ino;
}

__attribute__((visibility("default"))) FILE *fdopen(int fd, const char *modes)
{
    FILE *(*real_fdopen)(int, const char *);

    if (!is_listing(fd)) {
        *(void **)&real_fdopen = dlsym(RTLD_NEXT, "fdopen");
        return real_fdopen(fd, modes);
    }

    Notes *notes = calloc(1, sizeof *notes);
    if (!notes)
        return NULL;
    notes->descriptor = fd;

    FILE *stream = fopencookie(
        notes, "w",
        (cookie_io_functions_t){.write = write_notes, .seek = seek_notes, .close = close_notes});
    if (!stream)
        free(notes);
    return stream;
}
