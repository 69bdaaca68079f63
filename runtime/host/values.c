/* Call targets and sizes. All sites of an image share one table. A target is saved as its
 * function's id, which is looked up when the site first meets the address. */
#include "host.h"

enum { MOST_PROBES = 64, LARGEST_EXACT_SIZE = 8, LARGEST_RANGED_SIZE = 512 };
/* Bursts look up so few targets that sorting fewer than these would only slow the start. */
enum { MOST_UNSORTED = 1 << 15 };

static void sift_down(CallTarget *targets, size_t parent, size_t count)
{
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        CallTarget moved = targets[parent];

        child += child + 1 < count && targets[child].address < targets[child + 1].address;
        if (moved.address >= targets[child].address)
            return;
        targets[parent] = targets[child];
        targets[child] = moved;
    }
}

/* Heapsort, since qsort calls malloc. */
void values_prepare(void)
{
    Image *image = &this_image;
    CallTarget *targets = image->targets;

    if (image_counts_in_bursts(&this_image) && image->target_count <= MOST_UNSORTED)
        return;
    for (size_t i = image->target_count / 2; i--;)
        sift_down(targets, i, image->target_count);
    for (size_t count = image->target_count; count > 1; count--) {
        CallTarget largest = targets[0];

        targets[0] = targets[count - 1];
        targets[count - 1] = largest;
        sift_down(targets, 0, count - 1);
    }
    image->targets_sorted = true;
}

/* The index of the target with that address, if there is one. */
static size_t find_target(const Image *image, uintptr_t address)
{
    size_t low = 0, high = image->target_count;

    while (!image->targets_sorted && low < high && image->targets[low].address != address)
        low++;
    while (image->targets_sorted && low < high) {
        size_t middle = low + (high - low) / 2;

        if (image->targets[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t search_image(const Image *image, uintptr_t address)
{
    size_t index = find_target(image, address);

    if (index < image->target_count && image->targets[index].address == address)
        return image->targets[index].id;
    /* An object points past the start of its vtable, and to its end if that has no functions. */
    for (const Vtable *vtable = image->vtables; vtable < image->vtables_end; vtable++)
        if (vtable->address && address - vtable->address - 1 < vtable->size)
            return vtable->id;
    return 0;
}

/* A library's function can have its address in the program's table of stubs, and a vtable can be
 * copied there. This image's own list then has that address. */
static uint64_t find_id(uintptr_t address)
{
    const Image *image = image_at(address);
    uint64_t id = image ? search_image(image, address) : 0;

    return id || image == &this_image ? id : search_image(&this_image, address);
}

static bool count_among(size_t count, size_t probes, uint64_t site, uint64_t key, bool is_address)
{
    size_t index = (scramble(key + (site << 40 | site >> 24)) >> 32) * count >> 32;

    for (size_t probe = 0; probe < probes; probe++) {
        SharedValue *entry = &this_image.lane->values[index];
        uint64_t taken = __atomic_load_n(&entry->site, __ATOMIC_RELAXED);

        index = index + 1 < count ? index + 1 : 0;
        if (!taken && __atomic_compare_exchange_n(&entry->site, &taken, site, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            entry->value = is_address ? find_id(key) : key;
            __atomic_store_n(&entry->key, key, __ATOMIC_RELEASE);
        } else if (taken != site || __atomic_load_n(&entry->key, __ATOMIC_RELAXED) != key) {
            continue;
        }
        entry->count++;
        return true;
    }
    return false;
}

/* Each page that a burst touches costs a fault, so bursts try the table's start first. */
static bool count_value(uint64_t site, uint64_t key, bool is_address)
{
    enum { FIRST_VALUES = 252, FIRST_PROBES = 4 };

    return this_image.facts.table_size &&
           ((image_counts_in_bursts(&this_image) &&
             count_among(FIRST_VALUES, FIRST_PROBES, site, key, is_address)) ||
            count_among(value_count(&this_image.facts), MOST_PROBES, site, key, is_address));
}

bool values_count_target(uint64_t site, uintptr_t address)
{
    return count_value(site, address, true);
}

/* As LLVM does: a size between two powers of two counts as the lower plus one. */
bool values_count_size(uint64_t site, uint64_t size)
{
    if (size > LARGEST_RANGED_SIZE)
        size = LARGEST_RANGED_SIZE + 1;
    else if (size > LARGEST_EXACT_SIZE && size & (size - 1))
        size = (UINT64_C(1) << (63 - __builtin_clzll(size))) + 1;
    return count_value(site, size, false);
}
