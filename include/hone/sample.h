/* Steering the runtime from inside a program that `hone build --sample` or `--instrument` made.
 *
 * This header stands alone and may be copied into a project. It needs no library: in any other
 * build, and when no profile is being collected, the functions do nothing and return 0. They hold
 * for the whole process and the children that it forks later, keep errno, and may be called from
 * any thread or signal handler. All but hone_sample_tick() make system calls. */
#ifndef HONE_SAMPLE_H
#define HONE_SAMPLE_H

#ifdef __cplusplus
extern "C" {
#endif

enum {
    HONE_SAMPLE_SUSPEND = 1,
    HONE_SAMPLE_RESUME = 2,
    HONE_SAMPLE_FLUSH = 3,
    HONE_SAMPLE_LABEL = 4,
    HONE_SAMPLE_TICK = 5,
    HONE_SAMPLE_STOP = 6
};

/* Use the functions below. */
extern int hone_sample_control(int request, const char *text)
    __attribute__((weak, visibility("hidden")));

#define HONE_SAMPLE_ASK(request, text)                                                             \
    (hone_sample_control ? hone_sample_control(request, text) : 0)

/* No burst runs until each of these has had its hone_sample_resume(). Exact instrumentation
 * cannot be suspended. */
static __inline__ int hone_sample_suspend(void)
{
    return HONE_SAMPLE_ASK(HONE_SAMPLE_SUSPEND, "");
}

static __inline__ int hone_sample_resume(void)
{
    return HONE_SAMPLE_ASK(HONE_SAMPLE_RESUME, "");
}

/* Seals the counts so far, of all processes that share the collector, and begins a new period.
 * Returns 0 if they cannot be written; the present period then goes on. */
static __inline__ int hone_sample_flush(void)
{
    return HONE_SAMPLE_ASK(HONE_SAMPLE_FLUSH, "");
}

/* Flushes, and gives what follows this label, of which 255 bytes are kept. */
static __inline__ int hone_sample_label(const char *label)
{
    return HONE_SAMPLE_ASK(HONE_SAMPLE_LABEL, label);
}

/* With HONE_SAMPLE=manual, bursts begin and end only here. Call it often, such as once for each
 * request; it usually only reads the clock. */
static __inline__ int hone_sample_tick(void)
{
    return HONE_SAMPLE_ASK(HONE_SAMPLE_TICK, "");
}

/* Seals the counts, and counts no more in this process. */
static __inline__ int hone_sample_stop(void)
{
    return HONE_SAMPLE_ASK(HONE_SAMPLE_STOP, "");
}

#ifdef __cplusplus
}
#endif

#endif
