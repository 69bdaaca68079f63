/* GCC's value sites. As in libgcov, each has a short list, and once that is full a new value wears
 * down the rarest. The entries are in the image's table, where their keys link them.
 *
 * A site's counters are its executions, its number of values and libgcov's pointer to them. The
 * libgcov of another library may count a call there too, so the first link hides in the upper half
 * of the number. A link is an index plus one. */
#include "host.h"

enum { LINK_SHIFT = 32 };

static void add_one(uint64_t *count, bool atomic)
{
    if (atomic)
        __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
    else
        ++*count;
}

/* Threads that race here may leave an entry off its list, where it still counts. */
static void append(Image *image, uint64_t *site, uint64_t *last_link, uint64_t value)
{
    Lane *lane = image->lane;
    size_t count = value_count(&image->facts);
    size_t index = lane->values_listed < count ? lane->values_listed++ : SIZE_MAX;

    if (index >= count) {
        lane->values_dropped++;
        return;
    }
    lane->values[index] = (SharedValue){(uint64_t)(site - image->counters) + 1, value, 1, 0};
    if (last_link)
        __atomic_store_n(last_link, index + 1, __ATOMIC_RELEASE);
    else
        site[1] = (site[1] & UINT32_MAX) | (uint64_t)(index + 1) << LINK_SHIFT;
}

static inline void count_in(Image *image, uint64_t *site, uint64_t value, bool atomic)
{
    SharedValue *entries = image->lane->values, *rarest = NULL;
    uint64_t link = site[1] >> LINK_SHIFT, *last_link = NULL;
    size_t length = 0, entry_count = value_count(&image->facts);

    add_one(&site[0], atomic);
    for (; link - 1 < entry_count && length < SPOOL_GCC_VALUES_PER_SITE; length++) {
        SharedValue *entry = &entries[link - 1];

        if (entry->value == value) {
            add_one(&entry->count, atomic);
            return;
        }
        if (!rarest || entry->count < rarest->count)
            rarest = entry;
        last_link = &entry->key;
        link = __atomic_load_n(last_link, __ATOMIC_RELAXED);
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

bool value_lists_count(uint64_t *site, uint64_t value, bool atomic)
{
    Image *image = image_has_counter(&this_image, site) ? &this_image : image_at((uintptr_t)site);

    if (!image || !image_has_counter(image, site))
        return false;
    count_in(image, site, value, atomic);
    return true;
}
