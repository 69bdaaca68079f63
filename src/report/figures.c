#include "report/figures.h"

#include <inttypes.h>

json_t *json_count(uint64_t count)
{
    return count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
}

json_t *json_hash(uint64_t hash)
{
    return json_sprintf("0x%016" PRIx64, hash);
}

double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

const char *grouped(Arena *arena, uint64_t count)
{
    return count < 1000
               ? arena_format(arena, "%" PRIu64, count)
               : arena_format(arena, "%s,%03" PRIu64, grouped(arena, count / 1000), count % 1000);
}
