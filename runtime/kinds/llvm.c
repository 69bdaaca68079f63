/* The companion of Clang's own instrumentation. The linker's --wrap puts it between the program and
 * Clang's runtime, to which it leaves whatever it does not understand. */
#include "../host/host.h"

RUNTIME_NOTE(2);
PAD_SECTION("__llvm_prf_cnts");

LINKER_SYMBOL(uint64_t, counters_start, "__start___llvm_prf_cnts");
LINKER_SYMBOL(char, counters_stop, "__stop___llvm_prf_cnts");
LINKER_SYMBOL(char, after_counters, "__start___llvm_prf_cnts_end");
LINKER_SYMBOL(const uint64_t, records_start, "__start___llvm_prf_data");
LINKER_SYMBOL(const uint64_t, records_stop, "__stop___llvm_prf_data");
LINKER_SYMBOL(const char, names_start, "__start___llvm_prf_names");
LINKER_SYMBOL(const char, names_stop, "__stop___llvm_prf_names");
LINKER_SYMBOL(const Vtable, vtables_start, "__start___llvm_prf_vtab");
LINKER_SYMBOL(const Vtable, vtables_stop, "__stop___llvm_prf_vtab");
LINKER_SYMBOL(const char, classes_start, "__start___llvm_prf_vns");
LINKER_SYMBOL(const char, classes_stop, "__stop___llvm_prf_vns");
LINKER_SYMBOL(const char, sums_start, "__start_" SUMS_SECTION);
LINKER_SYMBOL(const char, sums_stop, "__stop_" SUMS_SECTION);
extern const uint64_t version_word __asm__("__llvm_profile_raw_version");

WRAPPED(void, initialize, "__llvm_profile_initialize", void);
WRAPPED(void, count_target, "__llvm_profile_instrument_target", uint64_t, const void *, uint32_t);
WRAPPED(void, count_size, "__llvm_profile_instrument_memop", uint64_t, const void *, uint32_t);
WRAPPED(int, write_file, "__llvm_profile_write_file", void);
WRAPPED(int, dump, "__llvm_profile_dump", void);
WRAPPED(void, reset, "__llvm_profile_reset_counters", void);
WRAPPED(void, set_filename, "__llvm_profile_set_filename", const char *);
WRAPPED(int, set_file, "__llvm_profile_set_file_object", void *, int);

enum { OLDEST_VERSION = 8, FIRST_WITH_BITMAPS = 9, NEWEST_VERSION = 10, MOST_RECORD_WORDS = 8 };

/* Counters of the IR, which may be at the entries of functions and of loops. */
#define FLAG_IR (UINT64_C(1) << 56)
#define FLAGS_OF_PLACING (UINT64_C(1) << 58 | UINT64_C(1) << 55)

/* A record is 64-bit words (LLVM's InstrProfData.inc). The function's address is followed by that
 * of its values, then by its numbers of counters, calls and sizes, and then, where there are
 * bitmaps, by those of vtables and bitmap bytes. */
static size_t record_words, address_word, record_count, value_sites;
static bool stock_wants_to_start;

static bool is_understood(void)
{
    uint32_t version = (uint32_t)version_word;

    if ((version_word & ~(FLAG_IR | FLAGS_OF_PLACING)) != version || version < OLDEST_VERSION ||
        version > NEWEST_VERSION)
        return false;
    record_words = version < FIRST_WITH_BITMAPS ? 6 : MOST_RECORD_WORDS;
    address_word = version < FIRST_WITH_BITMAPS ? 3 : 4;
    record_count = (size_t)(records_stop - records_start) / record_words;
    for (size_t i = 0; version >= FIRST_WITH_BITMAPS && i < record_count; i++)
        if (records_start[i * record_words + address_word + 3] >> 32)
            return false;
    return record_count && names_stop - names_start > 0;
}

static bool read_records(void)
{
    this_image.targets = system_allocate(NULL, record_count * sizeof(CallTarget));
    for (size_t i = 0; this_image.targets && i < record_count; i++) {
        const uint64_t *record = &records_start[i * record_words];
        uint64_t numbers = record[address_word + 2];

        value_sites += (numbers >> 32 & UINT16_MAX) + (numbers >> 48);
        if (record_words == MOST_RECORD_WORDS)
            value_sites += record[address_word + 3] & UINT16_MAX;
        if (record[address_word])
            this_image.targets[this_image.target_count++] =
                (CallTarget){record[address_word], record[0]};
    }
    return this_image.targets;
}

static Bytes describe(Buffer *room)
{
    uint64_t head[] = {version_word, record_count, (uint64_t)(names_stop - names_start)};

    buffer_add(room, head, sizeof head);
    for (size_t i = 0; i < record_count; i++) {
        uint64_t record[MOST_RECORD_WORDS];

        /* No file tells where the program was loaded. */
        for (size_t word = 0; word < record_words; word++)
            record[word] = word == address_word || word == address_word + 1
                               ? 0
                               : records_start[i * record_words + word];
        buffer_add(room, record, record_words * sizeof *record);
    }
    buffer_add(room, names_start, (size_t)(names_stop - names_start));

    uint64_t tail[] = {(uint64_t)(classes_stop - classes_start), (uint64_t)(sums_stop - sums_start),
                       sums_start ? (uintptr_t)sums_start - (uintptr_t)counters_start : 0};
    buffer_add(room, tail, sizeof tail);
    buffer_add(room, classes_start, tail[0]);
    buffer_add(room, sums_start, tail[1]);
    return buffer_bytes(room);
}

static void start_stock(void)
{
    if (stock_wants_to_start)
        real_initialize();
}

__attribute__((constructor(1))) static void start(void)
{
    if (!image_is_wanted() || !is_understood() || !read_records())
        return;
    this_image.counters = counters_start;
    this_image.facts.counters_size =
        image_section_pages(counters_start, counters_stop, after_counters);
    this_image.facts.kind = SPOOL_LLVM;
    this_image.vtables = vtables_start;
    this_image.vtables_end = vtables_stop;
    this_image.facts.description_shift = (uintptr_t)records_start - (uintptr_t)counters_start;
    this_image.describe = describe;
    exact_join(value_sites, start_stock);
}

__attribute__((destructor(1))) static void finish(void)
{
    image_leave();
}

void wrap_initialize(void)
{
    stock_wants_to_start = true;
    if (!exact_spooled)
        real_initialize();
}

static uint64_t site_number(const void *record, uint32_t site)
{
    return SPOOL_LLVM_SITE((uintptr_t)record - (uintptr_t)records_start, site);
}

void wrap_count_target(uint64_t address, const void *record, uint32_t site)
{
    if (!exact_spooled)
        real_count_target(address, record, site);
    else if (!values_count_target(site_number(record, site), address))
        this_image.lane->values_dropped++;
}

void wrap_count_size(uint64_t size, const void *record, uint32_t site)
{
    if (!exact_spooled)
        real_count_size(size, record, site);
    else if (!values_count_size(site_number(record, site), size))
        this_image.lane->values_dropped++;
}

int wrap_write_file(void)
{
    exact_note_write();
    return exact_spooled ? 0 : real_write_file();
}

int wrap_dump(void)
{
    exact_note_write();
    return exact_spooled ? 0 : real_dump();
}

void wrap_reset(void)
{
    if (exact_spooled)
        exact_reset(false);
    else
        real_reset();
}

/* A program that chooses a file of its own gets it. */
void wrap_set_filename(const char *name)
{
    exact_hand_over();
    real_set_filename(name);
}

int wrap_set_file(void *file, int merges)
{
    exact_hand_over();
    return real_set_file(file, merges);
}
