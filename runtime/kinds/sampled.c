/* The runtime's entry points for code that the plugin compiled (abi/sampled.h). */
#include "../runtime.h"

#include <sys/mman.h>

RUNTIME_NOTE(1);
PAD_SECTION(COUNTERS_SECTION);

LINKER_SYMBOL(uint64_t, counters_start, "__start_" COUNTERS_SECTION);
LINKER_SYMBOL(char, counters_stop, "__stop_" COUNTERS_SECTION);
LINKER_SYMBOL(char, after_counters, "__start_" COUNTERS_SECTION "_end");
LINKER_SYMBOL(const char, records_start, "__start_" RECORDS_SECTION);
LINKER_SYMBOL(const char, records_stop, "__stop_" RECORDS_SECTION);
LINKER_SYMBOL(CallTarget, targets_start, "__start_" TARGETS_SECTION);
LINKER_SYMBOL(CallTarget, targets_stop, "__stop_" TARGETS_SECTION);
LINKER_SYMBOL(const Vtable, vtables_start, "__start_" VTABLES_SECTION);
LINKER_SYMBOL(const Vtable, vtables_stop, "__stop_" VTABLES_SECTION);
LINKER_SYMBOL(const LabelTable, tables_start, "__start_" TABLES_SECTION);
LINKER_SYMBOL(const LabelTable, tables_stop, "__stop_" TABLES_SECTION);

/* Every call reads the first byte, so nothing that is written shares its cache line. */
_Alignas(SPOOL_PAGE) volatile char burst_page[SPOOL_PAGE] __asm__(BURST_SYMBOL);

uint64_t hits __asm__(HITS_SYMBOL);

void count_target(uintptr_t address, uint64_t *site) __asm__(COUNT_TARGET_SYMBOL);
void count_size(uint64_t size, uint64_t *site) __asm__(COUNT_SIZE_SYMBOL);
void hold_timer(void) __asm__(TIMER_HOLD_SYMBOL);
void release_timer(void) __asm__(TIMER_RELEASE_SYMBOL);

void count_target(uintptr_t address, uint64_t *site)
{
    if (!values_count_target((uint64_t)(site - counters_start) + 1, address))
        ++*site;
}

void count_size(uint64_t size, uint64_t *site)
{
    if (!values_count_size((uint64_t)(site - counters_start) + 1, size))
        ++*site;
}

void hold_timer(void)
{
    Signals signals;
    Process *process = process_enter(&signals);

    if (process) {
        process->timer.holds++;
        timer_stop(process);
        process_exit(process, signals);
    }
}

/* The new thread has exactly the caller's privileges and namespaces. */
void release_timer(void)
{
    Signals signals;
    Process *process = process_enter(&signals);

    if (process) {
        process->timer.holds -= process->timer.holds > 0;
        timer_start(process);
        process_exit(process, signals);
    }
}

static void set_burst(bool on)
{
    burst_page[0] = (char)on;
    for (const LabelTable *table = tables_start; table < tables_stop; table++)
        for (size_t i = 0; i < table->count; i++)
            __atomic_store_n(&table->live[i], on ? table->slow[i] : table->fast[i],
                             __ATOMIC_RELAXED);
}

static uint64_t read_number(const char **next)
{
    uint64_t number = 0;

    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = (uint8_t)*(*next)++;

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

/* A record starts with a name, a hash, traits and the numbers of counters, calls, sizes and
 * vtables. */
static size_t count_sites(void)
{
    size_t sites = 0;

    for (const char *record = records_start; record < records_stop;) {
        uint32_t size = *(const uint32_t *)record;
        const char *next = record + 2 * sizeof size;

        record = size ? next + (size + 3) / sizeof size * sizeof size : record + sizeof size;
        if (!size || !((const uint32_t *)next)[-1])
            continue;

        uint64_t name_size = read_number(&next);
        next += name_size;
        for (int skipped = 0; skipped < 3; skipped++)
            read_number(&next);
        for (int kind = 0; kind < 3; kind++)
            sites += read_number(&next);
    }
    return sites;
}

static void describe(Draft *draft)
{
    draft_add(draft, records_start, (size_t)(records_stop - records_start));
}

__attribute__((constructor(1))) static void start(void)
{
    if (!image_claim_counters((char *)counters_start, counters_stop, after_counters))
        return;
    this_image.kind = SPOOL_SAMPLED;
    this_image.count_sites = count_sites;
    this_image.vtables = vtables_start;
    this_image.vtables_end = vtables_stop;
    this_image.targets = targets_start;
    this_image.target_count = (size_t)(targets_stop - targets_start);
    this_image.description_shift = (uintptr_t)records_start - (uintptr_t)counters_start;
    this_image.describe = describe;
    this_image.set_burst = set_burst;
    /* A child that no fork handler runs in has no timer to end a burst. */
    if (image_join())
        SYSTEM(madvise, burst_page, sizeof burst_page, MADV_WIPEONFORK);
}

__attribute__((destructor(1))) static void finish(void)
{
    image_leave();
}
