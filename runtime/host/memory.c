/* The memory that an image has in common with its collector.
 *
 * The burst page and the tables of labels are private mappings that cannot be written. Such a page
 * shows what the collector writes, yet no process of the tree can change it for another. Writing to
 * it gives one process a copy of its own, and dropping that copy brings the collector's back. */
#include "host.h"

#include <sys/mman.h>

/* MADV_DONTNEED_LOCKED, from Linux 5.18 on. */
enum { DROP_EVEN_IF_LOCKED = 24 };

static void set_labels(const Image *image, uintptr_t *labels, bool slow)
{
    for (const LabelTable *table = image->tables; table < image->tables_end; table++)
        for (size_t i = 0; i < table->count; i++)
            __atomic_store_n(&labels[table->live + i - image->labels],
                             slow ? table->slow[i] : table->fast[i], __ATOMIC_RELAXED);
}

long memory_copy_labels(const Image *image)
{
    size_t size = image->facts.labels_size;
    long file = system_create_memory(LABELS_PARTS * size);
    uintptr_t *parts =
        system_map(NULL, LABELS_PARTS * size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (!parts) {
        system_close(file);
        return -1;
    }
    for (size_t part = 0; part < LABELS_PARTS; part++) {
        uintptr_t *labels = parts + part * size / sizeof *parts;

        memcpy(labels, image->labels, size);
        set_labels(image, labels, part == LABELS_SLOW);
    }
    SYSTEM(munmap, parts, LABELS_PARTS * size);
    return file;
}

void memory_set_burst(const Image *image, bool on)
{
    image->burst[0] = (char)on;
    set_labels(image, image->labels, on);
}

bool memory_follow_bursts(const Image *image, long burst, long labels)
{
    if (image->member.terms.manual)
        return system_map(image->anchor, PAGE, PROT_READ, MAP_PRIVATE, burst, 0);
    return (!image->facts.labels_size || system_map(image->labels, image->facts.labels_size,
                                                    PROT_READ, MAP_PRIVATE, labels, 0)) &&
           system_map((void *)image->burst, PAGE, PROT_READ, MAP_PRIVATE, burst, 0);
}

static bool protect(const Image *image, int protection)
{
    return SYSTEM(mprotect, image->burst, PAGE, protection) == 0 &&
           (!image->facts.labels_size ||
            SYSTEM(mprotect, image->labels, image->facts.labels_size, protection) == 0);
}

static bool drop_copy(const volatile void *pages, size_t size)
{
    return !size || SYSTEM(madvise, pages, size, MADV_DONTNEED) == 0 ||
           SYSTEM(madvise, pages, size, DROP_EVEN_IF_LOCKED) == 0;
}

bool memory_hold_bursts(const Image *image, bool held)
{
    if (!image->burst || (image->member.terms.manual && !held))
        return true;
    if (!held)
        return protect(image, PROT_READ) && drop_copy(image->burst, PAGE) &&
               drop_copy(image->labels, image->facts.labels_size);
    if (!protect(image, PROT_READ | PROT_WRITE))
        return false;
    memory_set_burst(image, false);
    return true;
}

void memory_detach(Image *image)
{
    system_allocate(image->counters, image->facts.counters_size);
    system_allocate(image->lane, image->facts.table_size);
    system_allocate(image->anchor, PAGE);
}

static bool move(long from, size_t size, void *to)
{
    return SYSTEM(mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == (long)to;
}

/* With the old size 0, mremap maps shared memory a second time, and needs no descriptor for it.
 * Lanes are handed out in turn, and the first stays with the first process. */
void memory_take_lane(const Image *image)
{
    const ImageFacts *facts = &image->facts;
    uint64_t earlier_forks = __atomic_fetch_add((uint64_t *)image->anchor, 1, __ATOMIC_RELAXED);
    size_t lane = 1 + earlier_forks % (EXACT_LANES - 1), offset = lane_offset(facts, lane);
    long all = SYSTEM(mremap, image->anchor, 0, lane_offset(facts, lane + 1), MREMAP_MAYMOVE);
    bool moved =
        all > 0 && move(all + (long)offset, facts->table_size, image->lane) &&
        move(all + (long)(offset + facts->table_size), facts->counters_size, image->counters);

    if (all > 0)
        SYSTEM(munmap, all, offset);
    if (!moved || earlier_forks >= EXACT_LANES - 1)
        image->lane->crowded = true;
}
