/* The host's side of <hone/sample.h>. */
#include "host.h"

#include <errno.h>
#include <hone/sample.h>
#include <time.h>

typedef struct {
    int request;
    const char *label;
} Order;

/* Time is cut into cycles, each with one burst at a random place. So a tick needs no state and no
 * lock, and however far apart ticks are, the share of them that fall into a burst is the rate. */
static bool is_burst_due(const Membership *member)
{
    uint64_t burst = (uint64_t)member->terms.burst_ns;
    double length =
        (double)burst * SPOOL_FULL_RATE / (double)(member->terms.rate + !member->terms.rate);
    uint64_t cycle = length < 0x1p62 ? (uint64_t)length : UINT64_C(1) << 62;
    struct timespec time = {0};
    int saved = errno;

    /* Through libc, whose clock needs no system call. */
    clock_gettime(CLOCK_MONOTONIC, &time);
    errno = saved;

    uint64_t now = (uint64_t)(time.tv_sec * SECOND + time.tv_nsec);
    return member->terms.rate &&
           (now + scramble(now / cycle ^ member->token) % cycle) % cycle < burst;
}

static bool tick(Image *image, const void *due)
{
    const Membership *member = &image->member;

    if (!image->burst || !member->terms.manual)
        return true;

    bool on = *(const bool *)due && *(volatile char *)image->anchor && !member->suspensions &&
              !member->stopped;
    if (on != image->burst[0]) {
        image->lane->bursts += on;
        memory_set_burst(image, on);
    }
    return true;
}

/* A lock that another process's id holds was inherited through a fork. */
static void lock(Image *image)
{
    long pid = SYSTEM(getpid);

    while (atomic_exchange(&image->lock, pid) == pid)
        SYSTEM(ppoll, NULL, 0, &((struct timespec){0, MILLISECOND / 10}));
}

static bool relabel(Image *image, const char *label)
{
    Request request = {.has_label = true, .waits_at_exit = image->waits_at_exit};

    text_append(request.label, sizeof request.label, label);
    return connection_join(image, &request) == ANSWER_DONE;
}

static bool carry_out(Image *image, const Order *order)
{
    Membership *member = &image->member;

    switch (member->stopped ? 0 : order->request) {
    case HONE_SAMPLE_SUSPEND:
        member->suspensions++;
        return member->suspensions > 1 || memory_hold_bursts(image, true);
    case HONE_SAMPLE_RESUME:
        if (!member->suspensions)
            return true;
        member->suspensions--;
        return member->suspensions || memory_hold_bursts(image, false);
    case HONE_SAMPLE_LABEL:
        return relabel(image, order->label);
    case HONE_SAMPLE_STOP:
        member->stopped = true;
        memory_hold_bursts(image, true);
        memory_detach(image);
        return true;
    default:
        return false;
    }
}

static bool visit(Image *image, const void *order)
{
    lock(image);

    bool ok = carry_out(image, order);
    image->lock = 0;
    return ok;
}

static bool has_label(const char *label)
{
    char kept[SPOOL_LABEL_BYTES] = {0};

    text_append(kept, sizeof kept, label);
    return text_is(kept, this_image.member.terms.label);
}

static bool serve(const Order *order)
{
    if (order->request == HONE_SAMPLE_LABEL && has_label(order->label))
        return true;

    bool ok = order->request == HONE_SAMPLE_FLUSH || image_each(visit, order);
    if (order->request == HONE_SAMPLE_FLUSH || order->request == HONE_SAMPLE_LABEL ||
        order->request == HONE_SAMPLE_STOP)
        ok &= connection_flush(&this_image);
    return ok;
}

int hone_sample_control(int request, const char *text)
{
    const Membership *member = &this_image.member;

    if (!this_image.joined || member->stopped)
        return false;
    if (request == HONE_SAMPLE_TICK)
        return !member->terms.manual || image_each(tick, &(bool){is_burst_due(member)});

    Signals signals = system_block_signals();
    bool ok = serve(&(Order){request, text ? text : ""});
    system_restore_signals(signals);
    return ok;
}
