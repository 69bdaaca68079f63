/* The runtime's entry points for code that the plugin compiled (abi/sampled.h). */
#include "../host/host.h"

RUNTIME_NOTE(1);
PAD_SECTION(COUNTERS_SECTION);
PAD_SECTION(LABELS_SECTION);

/* The start of the Lane, with room for 4,000 values before the objects add theirs. */
__asm__(".pushsection " VALUES_SECTION ", \"awR\", @nobits\n"
        ".balign 4096\n"
        ".globl " HITS_SYMBOL "\n"
        ".hidden " HITS_SYMBOL "\n" HITS_SYMBOL ": .zero 131072\n"
        ".popsection");

extern char lane_start[] __asm__(HITS_SYMBOL) __attribute__((visibility("hidden")));
LINKER_SYMBOL(char, lane_stop, "__stop_" VALUES_SECTION);
LINKER_SYMBOL(uint64_t, counters_start, "__start_" COUNTERS_SECTION);
LINKER_SYMBOL(char, counters_stop, "__stop_" COUNTERS_SECTION);
LINKER_SYMBOL(char, after_counters, "__start_" COUNTERS_SECTION "_end");
LINKER_SYMBOL(uintptr_t, labels_start, "__start_" LABELS_SECTION);
LINKER_SYMBOL(char, labels_stop, "__stop_" LABELS_SECTION);
LINKER_SYMBOL(char, after_labels, "__start_" LABELS_SECTION "_end");
LINKER_SYMBOL(const uint8_t, records_start, "__start_" RECORDS_SECTION);
LINKER_SYMBOL(const uint8_t, records_stop, "__stop_" RECORDS_SECTION);
LINKER_SYMBOL(CallTarget, targets_start, "__start_" TARGETS_SECTION);
LINKER_SYMBOL(CallTarget, targets_stop, "__stop_" TARGETS_SECTION);
LINKER_SYMBOL(const Vtable, vtables_start, "__start_" VTABLES_SECTION);
LINKER_SYMBOL(const Vtable, vtables_stop, "__stop_" VTABLES_SECTION);
LINKER_SYMBOL(const LabelTable, tables_start, "__start_" TABLES_SECTION);
LINKER_SYMBOL(const LabelTable, tables_stop, "__stop_" TABLES_SECTION);

_Alignas(PAGE) volatile char burst_page[PAGE] __asm__(BURST_SYMBOL);

void count_target(uintptr_t address, uint64_t *site) __asm__(COUNT_TARGET_SYMBOL);
void count_size(uint64_t size, uint64_t *site) __asm__(COUNT_SIZE_SYMBOL);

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

static Bytes describe(Buffer *room)
{
    (void)room;
    return (Bytes){records_start, (size_t)(records_stop - records_start)};
}

__attribute__((constructor(1))) static void start(void)
{
    ImageFacts *facts = &this_image.facts;

    if (records_stop - records_start <= 0 || !image_is_wanted())
        return;
    facts->kind = SPOOL_SAMPLED;
    facts->table_size = (size_t)(lane_stop - lane_start) / PAGE * PAGE;
    facts->counters_size = image_section_pages(counters_start, counters_stop, after_counters);
    facts->labels_size = image_section_pages(labels_start, labels_stop, after_labels);
    facts->description_shift = (uintptr_t)records_start - (uintptr_t)counters_start;
    this_image.lane = (Lane *)lane_start;
    this_image.counters = counters_start;
    this_image.targets = targets_start;
    this_image.target_count = (size_t)(targets_stop - targets_start);
    this_image.vtables = vtables_start;
    this_image.vtables_end = vtables_stop;
    this_image.describe = describe;
    this_image.burst = burst_page;
    this_image.labels = labels_start;
    this_image.tables = tables_start;
    this_image.tables_end = tables_stop;
    image_join(facts->counters_size && (facts->labels_size || tables_stop - tables_start == 0));
}

__attribute__((destructor(1))) static void finish(void)
{
    image_leave();
}
