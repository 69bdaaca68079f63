/* Restores pruned counters before Clang's runtime writes them (abi/pruned.h). It needs nothing else
 * of Hone's runtime. */
#include "../host/host.h"

LINKER_SYMBOL(const int32_t, sums_start, "__start_" SUMS_SECTION);
LINKER_SYMBOL(const int32_t, sums_stop, "__stop_" SUMS_SECTION);

WRAPPED(int, write_data, PRUNED_WRAPPED, void *, void *, int);
void restore(void) __asm__(RESTORE_SYMBOL);

static uint64_t *counter_at(const int32_t *distance)
{
    return (uint64_t *)((char *)distance + *distance);
}

/* Slots are emptied, so that it may be done again, and while threads go on counting. */
void restore(void)
{
    for (const int32_t *word = sums_start; word < sums_stop;) {
        int32_t slots = *word++;
        uint64_t *slot = slots ? counter_at(word + 1) : NULL;

        for (word += slots ? 2 : 0; slots--; slot++, word += 1 + *word) {
            uint64_t count = *slot ? __atomic_exchange_n(slot, 0, __ATOMIC_RELAXED) : 0;

            for (int32_t term = 1; count && term <= *word; term++)
                __atomic_fetch_add(counter_at(word + term), count, __ATOMIC_RELAXED);
        }
    }
}

int wrap_write_data(void *writer, void *values, int skips_names)
{
    restore();
    return real_write_data(writer, values, skips_names);
}
