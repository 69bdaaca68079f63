/* Laying out a file of counts (abi/spool.h). */
#include "collector.h"

/* MADV_POPULATE_READ, from Linux 5.14 on. */
enum { POPULATE_FOR_READING = 22 };

typedef struct {
    const Series *series;
    Buffer *file;
    SpoolHeader header;
    Tally named, targets; /* the ids whose names it needs, and those that another image may have */
    bool has_counts;
} Encoder;

/* A race across the end of a period can leave a count a little below zero. */
static uint64_t settled(uint64_t count)
{
    return count > -(UINT64_C(1) << 32) ? 0 : count;
}

static SpoolPart part_since(const Buffer *file, size_t start)
{
    return (SpoolPart){start, file->size - start};
}

static void want_name(Encoder *encoder, Tally *ids, uint64_t id)
{
    if (encoder->header.kind == SPOOL_SAMPLED)
        encoder->file->failed |= !tally_add(ids, NAMED, id, 1);
}

static void add_values(Encoder *encoder)
{
    const Tally *values = &encoder->series->values;

    for (size_t i = 0; i < values->capacity; i++) {
        if (values->entries[i].site && settled(values->entries[i].count)) {
            buffer_add(encoder->file, &values->entries[i], sizeof(SpoolValue));
            want_name(encoder, &encoder->named, values->entries[i].value);
            want_name(encoder, &encoder->targets, values->entries[i].value);
        }
    }
}

static void add_counters(Encoder *encoder)
{
    size_t count = encoder->series->build->facts.counters_size / sizeof(uint64_t);
    uint64_t *room = buffer_extend(encoder->file, count * sizeof *room);

    for (size_t i = 0; room && i < count; i++) {
        room[i] = settled(encoder->series->counters[i]);
        encoder->has_counts |= room[i] != 0;
    }
}

/* Bursts cannot tell that a function is cold, so only exact counts keep those that never ran. One
 * with no copy that counts is always there, for its earlier counts. */
static void add_function(Encoder *encoder, const RecordHead *head, Bytes record, size_t first)
{
    const uint64_t *counters = encoder->series->counters + first;
    Buffer *file = encoder->file;
    bool ran = false;

    for (size_t i = 0; !ran && i < head->counters; i++)
        ran = settled(counters[i]);
    encoder->has_counts |= ran;
    encoder->header.earlier_weight += head->counters ? head->earlier_weight : 0;
    if (!ran && head->counters && encoder->header.rate != SPOOL_FULL_RATE)
        return;
    want_name(encoder, &encoder->named, head->id);
    buffer_add(file, &head->id, sizeof head->id);
    buffer_add_uleb128(file, first);
    buffer_add_uleb128(file, record.size);
    buffer_add(file, record.data, record.size);
    for (size_t i = 0; i < head->counters; i++)
        buffer_add_uleb128(file, settled(counters[i]));
}

/* Each object that has an inline function may bring a record of the same counters. */
static void add_functions(Encoder *encoder)
{
    const Build *build = encoder->series->build;
    size_t count = build->facts.counters_size / sizeof(uint64_t);
    Bytes rest = build->description, part, record;
    Buffer seen = {0};
    uint8_t *starts = buffer_extend(&seen, count / 8);

    while (starts && rest.size >= sizeof(RecordHead)) {
        RecordHead head = *(const RecordHead *)rest.data;
        size_t first =
            (build->facts.description_shift + (size_t)(rest.data - build->description.data) +
             (size_t)(int64_t)head.distance) /
            sizeof(uint64_t);

        bytes_take(&rest, head.size ? sizeof head : sizeof head.size, &part);
        if (!bytes_take(&rest, round_up(head.size, _Alignof(RecordHead)), &record))
            break;
        if (!head.size || first >= count || head.counters > count - first ||
            starts[first / 8] >> first % 8 & 1)
            continue;
        starts[first / 8] |= (uint8_t)(1 << first % 8);
        add_function(encoder, &head, (Bytes){record.data, head.size}, first);
    }
    encoder->file->failed |= seen.failed;
    buffer_free(&seen);
}

bool file_encode(const Series *series, Build *builds, Buffer *file)
{
    Encoder encoder = {series, file, series->header, .has_counts = false};
    SpoolHeader *header = &encoder.header;
    const Build *build = series->build;
    bool sampled = header->kind == SPOOL_SAMPLED;
    size_t start = sizeof *header;

    /* One call costs less than a fault for each page of zeros. */
    SYSTEM(madvise, series->counters, build->facts.counters_size, POPULATE_FOR_READING);
    buffer_extend(file, sizeof *header);
    add_values(&encoder);
    header->values = part_since(file, start);
    start = file->size;
    if (!sampled)
        add_counters(&encoder);
    header->counters = part_since(file, start);
    start = file->size;
    if (sampled)
        add_functions(&encoder);
    else
        buffer_add(file, build->description.data, build->description.size);
    header->description = part_since(file, start);
    start = file->size;
    buffer_add(file, build->stamp.data, build->stamp.size);
    header->stamp = part_since(file, start);
    start = file->size;
    for (Build *named = builds; named; named = named->next)
        names_add(named, named == build ? &encoder.named : &encoder.targets, file);
    header->names = part_since(file, start);
    if (!file->failed)
        memcpy(file->data, header, sizeof *header);
    tally_free(&encoder.named);
    tally_free(&encoder.targets);
    return encoder.has_counts || file->failed;
}
