/* Writing a file that is not yet in use. */
#include "runtime.h"

static void write_at_end(Draft *draft, const char *bytes, size_t size)
{
    while (size && !draft->failed) {
        long written = SYSTEM(pwrite64, draft->descriptor, bytes, size, draft->size - size);

        draft->failed = written <= 0;
        bytes += written;
        size -= (size_t)written;
    }
}

void draft_flush(Draft *draft)
{
    write_at_end(draft, draft->buffer, draft->buffered);
    draft->buffered = 0;
}

static bool has_room(Draft *draft, size_t size)
{
    draft->failed |= size > draft->most - draft->size;
    return !draft->failed;
}

void draft_add(Draft *draft, const void *bytes, size_t size)
{
    if (!has_room(draft, size))
        return;
    if (size > DRAFT_BUFFER_BYTES - draft->buffered)
        draft_flush(draft);
    draft->size += size;
    if (size > DRAFT_BUFFER_BYTES) {
        write_at_end(draft, bytes, size);
        return;
    }

    char *room = draft->buffer + draft->buffered;
    for (size_t i = 0; i < size; i++)
        room[i] = ((const char *)bytes)[i];
    draft->buffered += size;
}

void draft_add_zeros(Draft *draft, size_t size)
{
    static char zeros[2 * DRAFT_BUFFER_BYTES];

    draft_flush(draft);
    if (!size || !has_room(draft, size))
        return;
    if (SYSTEM(fallocate, draft->descriptor, 0, draft->size, size) == 0) {
        draft->size += size;
        return;
    }
    for (size_t part; size; size -= part) {
        part = size < sizeof zeros ? size : sizeof zeros;
        draft_add(draft, zeros, part);
    }
}
