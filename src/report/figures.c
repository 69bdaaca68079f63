#include "report/figures.h"

#include <inttypes.h>
#include <time.h>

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

const char *local_time_text(Arena *arena, int64_t seconds_since_1970)
{
    time_t time = (time_t)seconds_since_1970;
    char text[32] = "";
    struct tm parts;

    if (localtime_r(&time, &parts))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M", &parts);
    return arena_text(arena, text);
}
