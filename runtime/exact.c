/* What the companions of the compilers' own instrumentation share. An image's counts go either to
 * the spool or to the compiler's runtime, never to both. */
#include "runtime.h"

#include <errno.h>
#include <pthread.h>

bool exact_spooled;

static void (*start_stock)(void);
static bool was_written;

void exact_hand_over(void)
{
    if (!exact_spooled)
        return;
    image_leave();
    exact_spooled = false;
    start_stock();
}

/* This follows the handler that gives a child its files. */
static void check_child(void)
{
    int saved = errno;

    was_written = false;
    if (this_image.process && !this_image.process->stopped && !*this_image.name)
        exact_hand_over();
    errno = saved;
}

bool exact_join(void (*stock)(void))
{
    int saved = errno;

    start_stock = stock;
    exact_spooled =
        image_join() && *this_image.name && pthread_atfork(NULL, NULL, check_child) == 0;
    if (!exact_spooled)
        image_leave();
    errno = saved;
    return exact_spooled;
}

void exact_note_write(void)
{
    was_written = true;
}

static void clear(Image *image)
{
    uint64_t *counters = image->counters;

    for (size_t i = 0; i < image->counters_size / sizeof *counters; i++)
        counters[i] = 0;
    for (size_t i = 0; i < image->value_count; i++)
        image->window->values[i] = (SpoolValue){0};
    image->values_listed = 0;
}

void exact_reset(bool whole_process)
{
    Signals signals;
    Process *process = was_written ? NULL : process_enter(&signals);

    was_written = false;
    if (!process)
        return;
    for (Image *image = process->images; image; image = image->next)
        if (whole_process ? image->kind == this_image.kind : image == &this_image)
            clear(image);
    process_exit(process, signals);
}
