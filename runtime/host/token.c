/* The token names a tree's collector. It has to reach descendants that close all descriptors and
 * clear their environment, so it is kept as the soft RLIMIT_LOCKS, which Linux has ignored since
 * 2.4.25. Its bits are a mark, the number of seccomp filters that the tree began with, and chance.
 */
#include "host.h"

#include <sys/resource.h>

enum { MARK = 0x486f, MARK_SHIFT = 48, FILTERS_SHIFT = 40, MOST_FILTERS = 0xff };

static bool is_library(void)
{
    return *this_image.path;
}

/* A library may be loaded into a sandbox, so it makes only the calls that loading it took. libc has
 * just made the other one for the program. */
uint64_t token_inherited(void)
{
    struct rlimit limit = {0};

    if (is_library())
        limit.rlim_cur = proc_token(0);
    else
        SYSTEM(prlimit64, 0, RLIMIT_LOCKS, NULL, &limit);
    return limit.rlim_cur >> MARK_SHIFT == MARK ? limit.rlim_cur : 0;
}

uint64_t token_filters(uint64_t token)
{
    return token >> FILTERS_SHIFT & MOST_FILTERS;
}

uint64_t token_create(uint64_t filters)
{
    return (uint64_t)MARK << MARK_SHIFT |
           (filters < MOST_FILTERS ? filters : MOST_FILTERS) << FILTERS_SHIFT |
           system_random() >> (64 - FILTERS_SHIFT);
}

void token_pass_on(uint64_t token)
{
    struct rlimit limit = {0};

    SYSTEM(prlimit64, 0, RLIMIT_LOCKS, NULL, &limit);
    limit.rlim_cur = token;
    SYSTEM(prlimit64, 0, RLIMIT_LOCKS, &limit, NULL);
}
