/* What the companions of the compilers' own instrumentation share. An image's counts go either to
 * the spool or to the compiler's runtime, never to both. */
#include "host.h"

#include <errno.h>
#include <pthread.h>

enum { FEWEST_VALUES = 512, VALUES_FOR_SMALL_PROGRAMS = 8192, MOST_VALUES = 1 << 18 };

bool exact_spooled;

static _Alignas(PAGE) char table[MOST_VALUES * sizeof(SharedValue)];
static void (*start_stock)(void);
static bool was_written;

void exact_hand_over(void)
{
    if (!exact_spooled)
        return;
    image_leave();
    memory_detach(&this_image);
    exact_spooled = false;
    start_stock();
}

static void start_child(void)
{
    was_written = false;
    if (this_image.joined && !this_image.member.stopped)
        memory_take_lane(&this_image);
}

static size_t choose_value_count(size_t sites)
{
    size_t count = FEWEST_VALUES;

    while (count < MOST_VALUES && count < sites * (count < VALUES_FOR_SMALL_PROGRAMS ? 32 : 2))
        count *= 2;
    return count;
}

bool exact_join(size_t value_sites, void (*stock)(void))
{
    int saved = errno;

    start_stock = stock;
    this_image.lane = (Lane *)table;
    this_image.facts.table_size = choose_value_count(value_sites) * sizeof(SharedValue);
    exact_spooled = this_image.facts.counters_size &&
                    pthread_atfork(NULL, NULL, start_child) == 0 && image_join(true);
    errno = saved;
    return exact_spooled;
}

void exact_note_write(void)
{
    was_written = true;
}

static bool clear(Image *image, const void *unused)
{
    (void)unused;
    /* A crowded lane also holds the counts of other processes. */
    if (image->facts.kind == this_image.facts.kind && !image->lane->crowded) {
        memset(image->counters, 0, image->facts.counters_size);
        memset(image->lane->values, 0, value_count(&image->facts) * sizeof(SharedValue));
        image->lane->values_listed = 0;
        image->lane->resets++;
    }
    return true;
}

void exact_reset(bool whole_process)
{
    if (!was_written && this_image.joined)
        (void)(whole_process ? image_each(clear, NULL) : clear(&this_image, NULL));
    was_written = false;
}
