/* Raw profiles, as an instrumented program writes them (LLVM's InstrProfData.inc). A file holds
 * one image per binary: a header, binary ids, function records, counters, names and value data.
 * Records point to their counters by a distance in the program's memory, and to call targets by
 * address. */
#include "format/llvm.h"

#include "base/digest.h"
#include "format/llvm_shared.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum { OLDEST_VERSION = 8, NEWEST_VERSION = 10, DEFLATE_BEST_RATIO = 1032 };

static const char magic[8] = "\x81rforpl\xff";

typedef struct {
    uint64_t version, binary_ids_size, record_count, padding_before, counter_count, padding_after;
    uint64_t bitmap_size, bitmap_padding, names_size, counters_delta, vtable_count, unused;
} Header;

typedef struct {
    uint64_t id, hash, counters_distance, address, counter_count;
    bool has_values;
} Record;

typedef struct {
    Arena arena;
    Header header;
    Cursor counters;
    Record *records;
    ARRAY(const char *) names;
    Table name_index, address_index;
} Image;

bool llvm_raw_recognize(Bytes bytes)
{
    return bytes_start_with(bytes, magic, sizeof magic);
}

static bool read_header(Cursor *cursor, Header *header, Profile *profile)
{
    const struct {
        unsigned since;
        uint64_t *field;
    } fields[] = {
        {8, &header->binary_ids_size}, {8, &header->record_count},  {8, &header->padding_before},
        {8, &header->counter_count},   {8, &header->padding_after}, {9, &header->bitmap_size},
        {9, &header->bitmap_padding},  {8, &header->names_size},    {8, &header->counters_delta},
        {9, &header->unused},          {8, &header->unused},        {10, &header->vtable_count},
        {10, &header->unused},         {8, &header->unused},
    };
    uint64_t version_word;
    Bytes start;

    if (!cursor_bytes(cursor, sizeof magic, "a raw profile's magic number", &start) ||
        !cursor_u64(cursor, "the version", &version_word))
        return false;
    if (!llvm_raw_recognize(start))
        return CURSOR_FAIL(cursor, "wanted another raw profile or the end, found other bytes");
    header->version = (uint32_t)version_word;
    if (header->version < OLDEST_VERSION || header->version > NEWEST_VERSION)
        return FAIL(cursor->error,
                    "this raw profile has version %" PRIu64 "; Hone reads %d to %d, which "
                    "Clang 14 to 22 write",
                    header->version, OLDEST_VERSION, NEWEST_VERSION);
    if (!llvm_read_flags(version_word, profile, cursor->error))
        return false;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (header->version >= fields[i].since &&
            !cursor_u64(cursor, "the header", fields[i].field))
            return false;
    if (header->bitmap_size)
        return llvm_refuse("MC/DC bitmaps", cursor->error);
    return !header->vtable_count || llvm_refuse("vtable profiles", cursor->error);
}

static size_t record_size(const Header *header)
{
    return header->version == 8 ? 48 : 64;
}

static bool read_record(Cursor *section, const Header *header, Record *record)
{
    const char *what = "a function record";
    uint64_t site_counts;
    Cursor cursor;

    if (!cursor_take(section, 1, record_size(header), what, &cursor) ||
        !cursor_u64(&cursor, what, &record->id) || !cursor_u64(&cursor, what, &record->hash) ||
        !cursor_u64(&cursor, what, &record->counters_distance) ||
        !cursor_skip(&cursor, header->version >= 9 ? 8 : 0, what) ||
        !cursor_u64(&cursor, what, &record->address) || !cursor_skip(&cursor, 8, what) ||
        !cursor_integer(&cursor, 4, what, &record->counter_count) ||
        !cursor_integer(&cursor, header->version >= 10 ? 6 : 4, what, &site_counts))
        return false;
    record->has_values = site_counts;
    return true;
}

static bool read_records(Cursor section, Image *image)
{
    image->records = arena_alloc(&image->arena, image->header.record_count, sizeof(Record));
    if (!image->records)
        return FAIL_MEMORY(section.error);
    for (size_t i = 0; i < image->header.record_count; i++) {
        Record *record = &image->records[i];

        if (!read_record(&section, &image->header, record))
            return false;
        if (record->address &&
            !table_add_once(&image->arena, &image->address_index, record->address, i))
            return FAIL_MEMORY(section.error);
    }
    return true;
}

static bool index_names(Bytes names, Image *image, Error *error)
{
    for (size_t start = 0; start < names.size;) {
        const uint8_t *separator = memchr(names.data + start, 1, names.size - start);
        size_t end = separator ? (size_t)(separator - names.data) : names.size;
        const char *name =
            arena_text_n(&image->arena, (const char *)names.data + start, end - start);
        uint64_t id = digest_name(name);

        start = end + 1;
        if (table_has(&image->name_index, id))
            continue;

        const char **slot = ARRAY_ADD(&image->arena, &image->names);
        if (!slot || !table_add(&image->arena, &image->name_index, id, image->names.count - 1))
            return FAIL_MEMORY(error);
        *slot = name;
    }
    return true;
}

/* Each object file contributes a run of names, compressed or not. */
static bool read_names(Cursor section, Image *image)
{
    while (cursor_left(&section)) {
        uint64_t size, compressed_size;
        Bytes names;

        if (!cursor_uleb128(&section, "the size of names", &size))
            return false;
        if (!size)
            continue; /* padding */
        if (!cursor_uleb128(&section, "the compressed size of names", &compressed_size) ||
            !cursor_bytes(&section, compressed_size ? compressed_size : size, "names", &names))
            return false;
        if (compressed_size) {
            bool plausible = size / DEFLATE_BEST_RATIO <= compressed_size;
            uint8_t *plain = arena_alloc(&image->arena, plausible ? size : 0, 1);
            uLongf plain_size = size;

            if (!plain)
                return FAIL_MEMORY(section.error);
            if (!plausible || uncompress(plain, &plain_size, names.data, names.size) != Z_OK)
                return CURSOR_FAIL(&section, "wanted compressed names, found damaged data");
            names = (Bytes){plain, plain_size};
        }
        if (!index_names(names, image, section.error))
            return false;
    }
    return true;
}

/* A target outside the image becomes 0, as in LLVM's own reader. */
static void resolve_targets(const Image *image, const ValueSites *sites)
{
    for (size_t i = 0; i < sites->count; i++)
        for (size_t j = 0; j < sites->items[i].count; j++) {
            uint64_t *target = &sites->items[i].items[j].value;
            size_t record;

            *target =
                table_find(&image->address_index, *target, &record) ? image->records[record].id : 0;
        }
}

static bool read_function(Cursor *values, const Image *image, size_t index, Arena *scratch,
                          Profile *profile)
{
    const Record *record = &image->records[index];
    Function function = {.id = record->id, .hash = record->hash};
    Counters *flow = &function.counters[COUNTERS_FLOW];
    Cursor counters = image->counters;
    size_t name;

    if (!table_find(&image->name_index, record->id, &name))
        return FAIL(values->error, "function record %zu has no name; the file is damaged", index);
    function.name = image->names.items[name];

    uint64_t offset = record->counters_distance - image->header.counters_delta +
                      index * record_size(&image->header);
    flow->count = record->counter_count;
    if (!flow->count)
        return FAIL(values->error, "%s has no counters; the file is damaged", function.name);
    if (!cursor_skip(&counters, offset, "the way to a function's counters") ||
        !cursor_u64_array(&counters, scratch, flow->count, "counters", &flow->items) ||
        (record->has_values && !llvm_read_values(values, scratch, &function)))
        return false;
    resolve_targets(image, &function.sites[VALUES_CALL_TARGET]);
    return profile_add_function(profile, &function, values->error);
}

static bool read_image(Cursor *cursor, Image *image, Profile *profile)
{
    Header *header = &image->header;
    Cursor records, names;

    if (!read_header(cursor, header, profile) ||
        !cursor_skip(cursor, header->binary_ids_size, "binary ids") ||
        !cursor_take(cursor, header->record_count, record_size(header), "function records",
                     &records) ||
        !cursor_skip(cursor, header->padding_before, "padding") ||
        !cursor_take(cursor, header->counter_count, 8, "counters", &image->counters) ||
        !cursor_skip(cursor, header->padding_after, "padding") ||
        !cursor_skip(cursor, header->bitmap_padding, "padding") ||
        !cursor_take(cursor, header->names_size, 1, "names", &names) ||
        !cursor_skip(cursor, -header->names_size % 8, "padding") || !read_records(records, image) ||
        !read_names(names, image))
        return false;
    for (size_t i = 0; i < header->record_count; i++)
        if (!read_function(cursor, image, i, &image->arena, profile))
            return false;
    return true;
}

bool llvm_raw_read(Bytes bytes, Profile *profile, Error *error)
{
    Cursor cursor = cursor_over(bytes, error);
    bool ok;

    do {
        Image image = {0};

        ok = read_image(&cursor, &image, profile);
        arena_free(&image.arena);
        while (ok && cursor_left(&cursor) && !cursor.data[cursor.at])
            cursor.at++;
    } while (ok && cursor_left(&cursor));
    return ok;
}
