#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
/* A block per allocation lets the sanitizer see overruns. */
enum { FIRST_BLOCK_SIZE = 0, BLOCK_SIZE = 0 };
#else
/* Most arenas hold a few paths, and touching fresh pages is much of a wrapper's time. */
enum { FIRST_BLOCK_SIZE = 2048, BLOCK_SIZE = 64 * 1024 };
#endif

struct ArenaBlock {
    struct ArenaBlock *previous;
    void *adopted;
    max_align_t data[];
};

static void *add_block(Arena *arena, size_t size)
{
    struct ArenaBlock *block = calloc(1, sizeof *block + size);

    if (!block) {
        arena->exhausted = true;
        return NULL;
    }
    block->previous = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes;

    if (arena->exhausted || __builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        arena->exhausted = true;
        return NULL;
    }

    size_t block_size = arena->next ? BLOCK_SIZE : FIRST_BLOCK_SIZE;
    if (bytes >= block_size / 4)
        return add_block(arena, bytes);

    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes >= arena->left) {
        arena->next = add_block(arena, block_size);
        if (!arena->next)
            return NULL;
        arena->left = block_size;
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

bool arena_adopt(Arena *arena, void *memory)
{
    if (arena->exhausted || !add_block(arena, 0))
        return false;
    arena->blocks->adopted = memory;
    return true;
}

void arena_absorb(Arena *arena, Arena *other)
{
    struct ArenaBlock **end = &other->blocks;

    while (*end)
        end = &(*end)->previous;
    *end = arena->blocks;
    arena->blocks = other->blocks;
    arena->exhausted |= other->exhausted;
    *other = (Arena){0};
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);

    if (copy && count)
        memcpy(copy, items, count * size);
    return copy;
}

const char *arena_text_n(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);

    if (!copy)
        return "";
    if (length)
        memcpy(copy, text, length);
    return copy;
}

const char *arena_text(Arena *arena, const char *text)
{
    return arena_text_n(arena, text, strlen(text));
}

const char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *text = arena_alloc(arena, length < 0 ? SIZE_MAX : (size_t)length + 1, 1);
    if (!text)
        return "";
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_append(Arena *arena, void *items_address, size_t *count, size_t *capacity, size_t size)
{
    char *items;

    memcpy((void *)&items, items_address, sizeof items);
    if (*count + 1 >= *capacity) {
        size_t grown = *count < 4 ? 8 : 2 * *count + 2;
        char *moved = arena_alloc(arena, grown, size);

        if (!moved)
            return NULL;
        if (*count)
            memcpy(moved, items, *count * size);
        items = moved;
        memcpy(items_address, (void *)&items, sizeof items);
        *capacity = grown;
    }
    return items + (*count)++ * size;
}

bool arena_check(const Arena *arena, Error *error)
{
    return !arena->exhausted || FAIL_MEMORY(error);
}

void arena_free(Arena *arena)
{
    while (arena->blocks) {
        struct ArenaBlock *previous = arena->blocks->previous;

        free(arena->blocks->adopted);
        free(arena->blocks);
        arena->blocks = previous;
    }
    *arena = (Arena){0};
}
