/* The one way to read outside bytes: bounded, little-endian, and unmoved by a failed read.
 * `what` names the thing being read, for the error. */
#ifndef HONE_BASE_CURSOR_H
#define HONE_BASE_CURSOR_H

#include "base/buffer.h"

typedef struct {
    const uint8_t *data; /* the start of the file, so that errors give file offsets */
    size_t at, end;
    Error *error;
} Cursor;

Cursor cursor_over(Bytes bytes, Error *error);
size_t cursor_left(const Cursor *cursor);

bool cursor_integer(Cursor *cursor, size_t width, const char *what, uint64_t *value);
bool cursor_u32(Cursor *cursor, const char *what, uint32_t *value);
bool cursor_u64(Cursor *cursor, const char *what, uint64_t *value);
bool cursor_uleb128(Cursor *cursor, const char *what, uint64_t *value);
/* Checks that the values are there before allocating for them. */
bool cursor_u64_array(Cursor *cursor, Arena *arena, uint64_t count, const char *what,
                      uint64_t **values);
/* Splits off `count` items of `size` bytes. `part` may be NULL, to skip them. */
bool cursor_take(Cursor *cursor, uint64_t count, size_t size, const char *what, Cursor *part);
bool cursor_skip(Cursor *cursor, uint64_t size, const char *what);
bool cursor_bytes(Cursor *cursor, uint64_t size, const char *what, Bytes *bytes);

#define CURSOR_FAIL(cursor, ...)                                                                   \
    (error_set((cursor)->error, ERROR_FAILED, __VA_ARGS__),                                        \
     FAIL_IN((cursor)->error, "at offset %zu", (cursor)->at))

#endif
