#include "format/llvm_raw_layout.h"

#include "base/file.h"

#include <inttypes.h>
#include <zlib.h>

enum {
    OLDEST_VERSION = 5,
    FIRST_WITH_DISTANCES = 8, /* records point to their counters by distance, not by address */
    FIRST_WITH_BITMAPS = 9,
    FIRST_WITH_VTABLES = 10,
    NEWEST_VERSION = 10,
};

static const struct {
    char magic[8];
    size_t pointer_size;
    bool big_endian;
} targets[] = {
    {"\x81rforpl\xff", 8, false},
    {"\x81Rforpl\xff", 4, false},
    {"\xfflprofr\x81", 8, true},
    {"\xfflprofR\x81", 4, true},
};

typedef struct {
    uint64_t binary_ids_size, record_count, padding_before, counter_count, padding_after;
    uint64_t bitmap_size, bitmap_padding, names_size, vtable_count, vtable_names_size, unused;
} Header;

static size_t find_target(Bytes bytes)
{
    size_t index = 0;

    while (index < COUNT_OF(targets) && !bytes_start_with(bytes, targets[index].magic, 8))
        index++;
    return index;
}

bool llvm_raw_recognize(Bytes bytes)
{
    return find_target(bytes) < COUNT_OF(targets);
}

bool llvm_is_raw_file(const char *path)
{
    struct stat status;
    uint8_t magic[8];

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           llvm_raw_recognize((Bytes){magic, file_peek(path, magic, sizeof magic)});
}

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

bool raw_image_read_version(Cursor *cursor, RawImage *image, Profile *head)
{
    /* Several releases share a raw version. For 10 this gives the newest, which claims least. */
    static const unsigned dialects[] = {[5] = 6, [6] = 7, [7] = 7, [8] = 7, [9] = 11, [10] = 13};
    uint64_t word;

    if (!cursor_u64(cursor, "the version", &word) ||
        !llvm_check_version(cursor, "raw", (uint32_t)word, OLDEST_VERSION, NEWEST_VERSION))
        return false;
    image->version = (uint32_t)word;
    image->record_size = padded(image->version < FIRST_WITH_BITMAPS ? 24 + 3 * image->pointer_size
                                                                    : 32 + 4 * image->pointer_size);
    head->formats.raw |= 1U << image->version;

    Profile own = {0};
    if (!llvm_read_flags(cursor, word, &own) || !llvm_read_flags(cursor, word, head))
        return false;
    image->timestamps = own.traits & TRAIT_TEMPORAL;
    image->counter_size = own.traits & TRAIT_BYTE_COVERAGE ? 1 : 8;
    if (!head->dialect || dialects[image->version] < head->dialect)
        head->dialect = dialects[image->version];
    return true;
}

static bool read_magic(Cursor *cursor, RawImage *image)
{
    size_t target = find_target(cursor_rest(cursor));

    if (target == COUNT_OF(targets))
        return CURSOR_FAIL(cursor, "wanted another raw profile or the end, found other bytes");
    image->pointer_size = targets[target].pointer_size;
    cursor->big_endian = targets[target].big_endian;
    return cursor_skip(cursor, 8, "the magic number");
}

static bool read_header(Cursor *cursor, RawImage *image, Header *header)
{
    const struct {
        unsigned first, last; /* versions */
        uint64_t *field;
    } fields[] = {
        {7, 10, &header->binary_ids_size},
        {5, 10, &header->record_count},
        {5, 10, &header->padding_before},
        {5, 10, &header->counter_count},
        {5, 10, &header->padding_after},
        {9, 10, &header->bitmap_size},
        {9, 10, &header->bitmap_padding},
        {5, 10, &header->names_size},
        {5, 10, &image->counters_delta},
        {9, 10, &image->bitmap_delta},
        {5, 10, &header->unused},
        {10, 10, &header->vtable_count},
        {10, 10, &header->vtable_names_size},
        {5, 10, &header->unused},
        {6, 6, &header->binary_ids_size},
    };

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (image->version >= fields[i].first && image->version <= fields[i].last &&
            !cursor_u64(cursor, "the header", fields[i].field))
            return false;
    return true;
}

static size_t vtable_size(const RawImage *image)
{
    return padded(8 + image->pointer_size + 4);
}

bool raw_image_read(Cursor *cursor, RawImage *image, Profile *head)
{
    Header header = {0};
    Cursor ids;

    *image = (RawImage){0};
    if (!read_magic(cursor, image) || !raw_image_read_version(cursor, image, head) ||
        !read_header(cursor, image, &header))
        return false;
    image->record_count = header.record_count;
    image->vtable_count = header.vtable_count;
    if (!cursor_take(cursor, header.binary_ids_size, 1, "binary ids", &ids) ||
        !llvm_read_binary_ids(ids, head) ||
        !cursor_take(cursor, header.record_count, image->record_size, "function records",
                     &image->records) ||
        !cursor_skip(cursor, header.padding_before, "padding") ||
        !cursor_take(cursor, header.counter_count, image->counter_size, "counters",
                     &image->counters) ||
        !cursor_skip(cursor, header.padding_after, "padding") ||
        !cursor_take(cursor, header.bitmap_size, 1, "bitmaps", &image->bitmaps) ||
        !cursor_skip(cursor, header.bitmap_padding, "padding") ||
        !cursor_take(cursor, header.names_size, 1, "names", &image->names) ||
        !cursor_skip(cursor, -header.names_size % 8, "padding") ||
        !cursor_take(cursor, header.vtable_count, vtable_size(image), "vtable records",
                     &image->vtables) ||
        !cursor_take(cursor, header.vtable_names_size, 1, "vtable names", &image->vtable_names) ||
        !cursor_skip(cursor, -header.vtable_names_size % 8, "padding"))
        return false;
    return header.record_count || !header.counter_count ||
           CURSOR_FAIL(&image->records,
                       "wanted function records, found only counters; if it was built with "
                       "-profile-correlate, convert it with `llvm-profdata merge --binary-file`");
}

/* Within a record that was taken whole. */
static inline uint64_t field(Cursor *record, size_t width)
{
    uint64_t value = 0;

    cursor_integer(record, width, "a record", &value);
    return value;
}

static inline uint64_t pointer(Cursor *record, const RawImage *image)
{
    return image->pointer_size == 8 ? field(record, 8) : field(record, 4);
}

static inline Cursor item(const Cursor *section, size_t index, size_t size)
{
    Cursor cursor = *section;

    cursor.at += index * size;
    cursor.end = cursor.at + size;
    return cursor;
}

uint64_t raw_record_id(const RawImage *image, size_t index)
{
    Cursor cursor = item(&image->records, index, image->record_size);

    return field(&cursor, 8);
}

uint64_t raw_record_address(const RawImage *image, size_t index)
{
    Cursor cursor = item(&image->records, index, image->record_size);

    cursor.at += 16 + image->pointer_size * (image->version >= FIRST_WITH_BITMAPS ? 2 : 1);
    return pointer(&cursor, image);
}

__attribute__((always_inline)) static inline RawRecord record_at(const RawImage *image,
                                                                 size_t index)
{
    Cursor cursor = item(&image->records, index, image->record_size);
    uint64_t mask = image->pointer_size == 8 ? UINT64_MAX : UINT32_MAX;
    uint64_t origin = image->version >= FIRST_WITH_DISTANCES ? index * image->record_size : 0;
    RawRecord record = {.offset = cursor.at};

    record.id = field(&cursor, 8);
    record.hash = field(&cursor, 8);
    record.counters_at = (origin + pointer(&cursor, image) - image->counters_delta) & mask;
    if (image->version >= FIRST_WITH_BITMAPS)
        record.bitmap_at = (origin + pointer(&cursor, image) - image->bitmap_delta) & mask;
    cursor.at += 2 * image->pointer_size; /* the addresses of the function and of its values */
    record.counter_count = (uint32_t)field(&cursor, 4);
    record.sites[VALUES_CALL_TARGET] = (uint32_t)field(&cursor, 2);
    record.sites[VALUES_MEMOP_SIZE] = (uint32_t)field(&cursor, 2);
    if (image->version >= FIRST_WITH_VTABLES) {
        record.sites[VALUES_VTABLE] = (uint32_t)field(&cursor, 2);
        field(&cursor, 2);
    }
    if (image->version >= FIRST_WITH_BITMAPS)
        record.bitmap_size = (uint32_t)field(&cursor, 4);
    return record;
}

RawRecord raw_record(const RawImage *image, size_t index)
{
    return record_at(image, index);
}

static uint64_t claim_key(const RawRecord *record)
{
    return table_mix(table_mix(record->id, record->hash), record->counters_at);
}

bool raw_claim_counters(Arena *arena, const RawImage *image, size_t index, const RawRecord *record,
                        RawClaims *claims)
{
    if (record->counters_at >= claims->end) {
        claims->end = record->counters_at + 1;
        return true;
    }
    for (; claims->listed < index; claims->listed++) {
        RawRecord earlier = record_at(image, claims->listed);

        table_add_once(arena, &claims->owners, claim_key(&earlier), 0);
    }
    return !table_has(&claims->owners, claim_key(record));
}

RawDigests raw_digests(const RawImage *image)
{
    Bytes names = cursor_rest(&image->names);
    RawDigests digests = {.names = table_mix(names.size, crc32_z(0, names.data, names.size))};
    uint64_t hashes = image->counter_size, places = image->timestamps, sites = 0;

    /* Separate chains let the processor work on all of them at once. */
    for (size_t i = 0; i < image->record_count; i++) {
        RawRecord record = record_at(image, i);
        uint64_t address = raw_record_address(image, i);

        if (!digests.first_address)
            digests.first_address = address;
        digests.names = table_mix(digests.names, record.id);
        digests.addresses =
            table_mix(digests.addresses, address ? address - digests.first_address : UINT64_MAX);
        hashes = table_mix(hashes, record.hash);
        places = table_mix(table_mix(places, record.counters_at), record.counter_count);
        sites = table_mix(sites, record.sites[0] | record.sites[1] << 16 |
                                     (uint64_t)record.sites[2] << 32 |
                                     (uint64_t)(record.bitmap_size > 0) << 48);
    }
    digests.addresses = table_mix(digests.names, digests.addresses);
    digests.layout = table_mix(table_mix(table_mix(digests.names, hashes), places), sites);
    return digests;
}

RawVtable raw_vtable(const RawImage *image, size_t index)
{
    Cursor cursor = item(&image->vtables, index, vtable_size(image));
    RawVtable vtable = {.id = field(&cursor, 8)};

    vtable.address = pointer(&cursor, image);
    vtable.size = field(&cursor, 4);
    return vtable;
}
