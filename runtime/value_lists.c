/* GCC's value sites. As in libgcov, each has a short list, and once that is full a new value wears
 * down the rarest. The entries are in the image's table, and the links in private memory.
 *
 * A site's counters are its executions, its number of values and libgcov's pointer to them. The
 * libgcov of another library may count a call there too, so the first link hides in the upper half
 * of the number. A link is an index plus one. */
#include "runtime.h"

enum { LINK_SHIFT = 32 };

static void add_one(uint64_t *count, bool atomic)
{
    if (atomic)
        __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
    else
        ++*count;
}

/* Threads that race here may leave an entry off its list, where it still counts. */
static void append(Image *image, uint64_t *site, _Atomic uint64_t *last_link, uint64_t value)
{
    size_t index = image->values_listed < image->value_count ? image->values_listed++ : SIZE_MAX;

    if (index >= image->value_count) {
        image->window->header.values_dropped++;
        return;
    }
    image->keys[index] = 0;
    image->window->values[index] =
        (SpoolValue){(uint64_t)(site - (uint64_t *)image->counters) + 1, value, 1};
    if (last_link)
        *last_link = index + 1;
    else
        site[1] = (site[1] & UINT32_MAX) | (uint64_t)(index + 1) << LINK_SHIFT;
}

static inline void count_in(Image *image, uint64_t *site, uint64_t value, bool atomic)
{
    SpoolValue *entries = image->window->values, *rarest = NULL;
    _Atomic uint64_t *keys = image->keys, *last_link = NULL;
    uint64_t link = site[1] >> LINK_SHIFT;
    size_t length = 0;

    add_one(&site[0], atomic);
    for (; link - 1 < MOST_VALUES && length < SPOOL_GCC_VALUES_PER_SITE; length++) {
        SpoolValue *entry = &entries[link - 1];

        if (entry->value == value) {
            add_one(&entry->count, atomic);
            return;
        }
        if (!rarest || entry->count < rarest->count)
            rarest = entry;
        last_link = &keys[link - 1];
        link = atomic_load_explicit(last_link, memory_order_relaxed);
    }
    if (length < SPOOL_GCC_VALUES_PER_SITE) {
        append(image, site, last_link, value);
        return;
    }

    uint64_t count = rarest->count;
    if (count > 1)
        rarest->count = count - 1;
    else
        rarest->value = value;
}

static bool count_elsewhere(uint64_t *site, uint64_t value, bool atomic)
{
    this_image.searches++;

    const Process *process = this_image.process;
    Image *image = process ? process->images : NULL;
    while (image && !image_has_counter(image, site))
        image = image->next;
    if (image)
        count_in(image, site, value, atomic);
    this_image.searches--;
    return image;
}

bool value_lists_count(uint64_t *site, uint64_t value, bool atomic)
{
    if (!image_has_counter(&this_image, site))
        return count_elsewhere(site, value, atomic);
    count_in(&this_image, site, value, atomic);
    return true;
}
