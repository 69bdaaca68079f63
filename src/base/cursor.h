/* The one way to read outside bytes: bounded, and unmoved by a failed read. `what` names the thing
 * being read, for the error. The common reads are inline, as merging spends its time in them. */
#ifndef HONE_BASE_CURSOR_H
#define HONE_BASE_CURSOR_H

#include "base/buffer.h"

#include <endian.h>
#include <string.h>

typedef struct {
    const uint8_t *data; /* the start of the file, so that errors give file offsets */
    size_t at, end;
    Error *error;
    bool big_endian;
} Cursor;

#define CURSOR_FAIL(cursor, ...) CURSOR_FAIL_AT(cursor, (cursor)->at, __VA_ARGS__)
#define CURSOR_FAIL_AT(cursor, offset, ...)                                                        \
    (error_set((cursor)->error, ERROR_FAILED, __VA_ARGS__),                                        \
     FAIL_IN((cursor)->error, "at offset %zu", (size_t)(offset)))

/* Little-endian. */
Cursor cursor_over(Bytes bytes, Error *error);
__attribute__((cold)) void cursor_report_shortage(Error *error, size_t at, size_t left,
                                                  uint64_t count, size_t size, const char *what);

static inline size_t cursor_left(const Cursor *cursor)
{
    return cursor->end - cursor->at;
}

/* Splits off `count` items of `size` bytes. `part` may be NULL, to skip them. */
static inline bool cursor_take(Cursor *cursor, uint64_t count, size_t size, const char *what,
                               Cursor *part)
{
    uint64_t wanted;

    if (__builtin_mul_overflow(count, size, &wanted) || wanted > cursor_left(cursor)) {
        cursor_report_shortage(cursor->error, cursor->at, cursor_left(cursor), count, size, what);
        return false;
    }
    if (part)
        *part = (Cursor){cursor->data, cursor->at, cursor->at + wanted, cursor->error,
                         cursor->big_endian};
    cursor->at += wanted;
    return true;
}

static inline bool cursor_skip(Cursor *cursor, uint64_t size, const char *what)
{
    return cursor_take(cursor, size, 1, what, NULL);
}

static inline bool cursor_bytes(Cursor *cursor, uint64_t size, const char *what, Bytes *bytes)
{
    if (!cursor_skip(cursor, size, what))
        return false;
    *bytes = (Bytes){cursor->data + cursor->at - size, size};
    return true;
}

/* `width` is 1 to 8. */
static inline bool cursor_integer(Cursor *cursor, size_t width, const char *what, uint64_t *value)
{
    uint64_t word = 0;

    if (!cursor_skip(cursor, width, what))
        return false;
    memcpy(&word, cursor->data + cursor->at - width, width);
    *value = cursor->big_endian ? be64toh(word) >> (64 - 8 * width) : le64toh(word);
    return true;
}

static inline bool cursor_u64(Cursor *cursor, const char *what, uint64_t *value)
{
    return cursor_integer(cursor, 8, what, value);
}

static inline bool cursor_u32(Cursor *cursor, const char *what, uint32_t *value)
{
    uint64_t wide;

    if (!cursor_integer(cursor, 4, what, &wide))
        return false;
    *value = (uint32_t)wide;
    return true;
}

/* Empties a part that was taken as 64-bit items. */
static inline void cursor_drain_u64(Cursor *part, uint64_t *values)
{
    Cursor rest = *part;

    while (cursor_left(&rest) >= 8)
        cursor_u64(&rest, "", values++);
    part->at = rest.at;
}

/* Checks that the values are there before allocating for them. */
bool cursor_u64_array(Cursor *cursor, Arena *arena, uint64_t count, const char *what,
                      uint64_t **values);
bool cursor_uleb128(Cursor *cursor, const char *what, uint64_t *value);
/* Unpacks what is left, by zlib, into exactly `size` more bytes of `plain`, and takes those from
 * the budget. */
bool cursor_inflate(const Cursor *packed, uint64_t size, uint64_t *budget, const char *what,
                    Buffer *plain);
/* What is left, without moving. */
Bytes cursor_rest(const Cursor *cursor);
/* Moves to an offset that the file gave. */
bool cursor_seek(Cursor *cursor, uint64_t offset, const char *what);

#endif
