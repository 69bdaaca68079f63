/* Sorted 64-bit numbers, for this machine and this build only. */
#include "format/shapes.h"

#include "base/digest.h"
#include "base/path.h"
#include "profile/skeleton.h"

#include <stdlib.h>

/* Folders are left out: functions are renamed for them anyway. */
static uint64_t key_of(const MappedFunction *function, const char *source, bool *exhausted)
{
    Arena scratch = {0};
    uint64_t key =
        table_mix(digest_name(path_name(function->name)), mapped_shape(&scratch, function));

    *exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return source ? table_mix(key, digest_name(path_name(source))) : key;
}

static int compare_keys(const void *left, const void *right)
{
    uint64_t a, b;

    memcpy(&a, left, sizeof a);
    memcpy(&b, right, sizeof b);
    return COMPARE(a, b);
}

void shapes_add(const ProgramMap *map, const char *source, Buffer *out)
{
    for (size_t i = 0; i < map->functions.count; i++) {
        uint64_t key = key_of(&map->functions.items[i], source, &out->exhausted);

        buffer_add(out, &key, sizeof key);
    }
}

void shapes_sort(Buffer *out)
{
    if (out->size)
        qsort(out->data, BUFFER_COUNT(out, uint64_t), sizeof(uint64_t), compare_keys);
}

bool shapes_have(Arena *arena, Bytes shapes, const MappedFunction *function, const char *source)
{
    uint64_t key = key_of(function, source, &arena->exhausted);

    return bsearch(&key, shapes.data, shapes.size / sizeof key, sizeof key, compare_keys);
}
