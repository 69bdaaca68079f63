#include "base/clock.h"

enum { BILLION = 1000000000 };

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return nanoseconds_of(now);
}

double clock_seconds(void)
{
    return (double)now_ns(CLOCK_MONOTONIC) / BILLION;
}

void clock_rest(double seconds)
{
    struct timespec time = timespec_of((int64_t)(seconds * 1e9));

    nanosleep(&time, NULL);
}

int64_t clock_file_mark(void)
{
    /* The kernel stamps files from the coarse clock, which lags the true one. */
    int64_t mark = now_ns(CLOCK_REALTIME);

    for (int tries = 0; tries < 100 && now_ns(CLOCK_REALTIME_COARSE) < mark; tries++)
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    return mark;
}

int64_t clock_file_now(void)
{
    return now_ns(CLOCK_REALTIME_COARSE);
}

int64_t nanoseconds_of(struct timespec time)
{
    return (int64_t)time.tv_sec * BILLION + time.tv_nsec;
}

struct timespec timespec_of(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / BILLION, nanoseconds % BILLION};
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
