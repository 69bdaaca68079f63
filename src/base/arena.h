/* A pool for things that die together. A zeroed Arena is empty and ready.
 *
 * Exhaustion is sticky: once an allocation has failed, all later ones do. The string functions
 * then return "", so a run of them needs one arena_check() before its results are acted on. */
#ifndef HONE_BASE_ARENA_H
#define HONE_BASE_ARENA_H

#include "base/error.h"

#include <stddef.h>

typedef struct {
    struct ArenaBlock *blocks;
    char *next;
    size_t left;
    bool exhausted;
} Arena;

/* Zeroed memory, or NULL. A count of zero gives a valid pointer. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
/* Takes over memory from malloc(), unless it fails. */
bool arena_adopt(Arena *arena, void *memory);
/* Takes over all of `other`, which is left empty. */
void arena_absorb(Arena *arena, Arena *other);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
const char *arena_text(Arena *arena, const char *text);
const char *arena_text_n(Arena *arena, const char *text, size_t length);
PRINTF_LIKE(2, 3) const char *arena_format(Arena *arena, const char *format, ...);
bool arena_check(const Arena *arena, Error *error);
void arena_free(Arena *arena);

/* A growable array in an arena. A zeroed one is empty. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Appends a zeroed item and yields its address, or NULL. Earlier items may move. The slot after
 * the last item is always zeroed, so an array of pointers ends in NULL. */
#define ARRAY_ADD(arena, array)                                                                    \
    ((__typeof__((array)->items))arena_append(arena, (void *)&(array)->items, &(array)->count,     \
                                              &(array)->capacity, sizeof *(array)->items))

void *arena_append(Arena *arena, void *items_address, size_t *count, size_t *capacity, size_t size);

#endif
