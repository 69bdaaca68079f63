/* Call targets and sizes. All sites of an image share one table in its file. A target is stored as
 * its function's id, which is looked up when the site first meets the address; the address itself
 * stays in private memory. */
#include "runtime.h"

enum { MOST_PROBES = 64, LARGEST_EXACT_SIZE = 8, LARGEST_RANGED_SIZE = 512 };

/* What each entry of the table was made for. */
static _Atomic uint64_t keys[MOST_VALUES];
static Window window;

void values_start(void)
{
    this_image.window = &window;
    this_image.keys = keys;
    this_image.salt = system_random();
}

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
void values_sort_targets(Image *image)
{
    CallTarget *targets = image->targets;

    if (image->targets_sorted)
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

static uint64_t search_image(const Image *image, uintptr_t address)
{
    size_t low = 0, count = image->targets_sorted ? image->target_count : 0;

    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (image->targets[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < count && image->targets[low].address == address)
        return image->targets[low].id;
    /* An object points past the start of its vtable, and to its end if that has no functions. */
    for (const Vtable *vtable = image->vtables; vtable < image->vtables_end; vtable++)
        if (vtable->address && address - vtable->address - 1 < vtable->size)
            return vtable->id;
    return 0;
}

static uint64_t find_id(uintptr_t address)
{
    this_image.searches++;

    const Process *process = this_image.process;
    uint64_t id = process ? search_image(&this_image, address) : 0;
    for (const Image *image = process ? process->images : NULL; image && !id; image = image->next)
        id = search_image(image, address);
    this_image.searches--;
    return id;
}

static bool count_value(uint64_t site, uint64_t key, bool is_address)
{
    size_t count = atomic_load_explicit(&this_image.value_count, memory_order_acquire);
    /* The salt keeps an entry's place from telling anything of the address. */
    uint64_t hash =
        ((key ^ this_image.salt) + (site << 40 | site >> 24)) * UINT64_C(0x9e3779b97f4a7c15);

    hash = (hash ^ hash >> 32) * UINT64_C(0xbf58476d1ce4e5b9) >> 32;
    for (size_t probe = 0; count && probe < MOST_PROBES; probe++) {
        size_t index = (hash + probe) & (count - 1);
        SpoolValue *entry = &window.values[index];
        uint64_t taken = __atomic_load_n(&entry->site, __ATOMIC_RELAXED);

        if (!taken && __atomic_compare_exchange_n(&entry->site, &taken, site, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            entry->value = is_address ? find_id(key) : key;
            atomic_store_explicit(&keys[index], key, memory_order_relaxed);
        } else if (taken != site ||
                   atomic_load_explicit(&keys[index], memory_order_relaxed) != key) {
            continue;
        }
        entry->count++;
        return true;
    }
    return false;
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
