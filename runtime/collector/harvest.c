/* Adding what a lane has gained since its last harvest to its series. Racing threads and GCC's
 * lists also lower counts; such a difference wraps around, and so is taken off the series again. */
#include "collector.h"

#include <unistd.h>

enum { CHUNK_BYTES = 16 * PAGE };

static void harvest_counters(uint64_t *sums, uint64_t *earlier, const uint64_t *now, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        /* Zeros leave the pages of the other two untouched. */
        if (now[i] && now[i] != earlier[i]) {
            sums[i] += now[i] - earlier[i];
            earlier[i] = now[i];
        }
    }
}

static void harvest_values(Series *series, SharedValue *earlier, const SharedValue *now,
                           size_t count)
{
    for (const SharedValue *end = now + count; now < end; now++, earlier++) {
        if (!now->site || !now->count || bytes_equal(now, earlier, sizeof(SpoolValue)))
            continue;

        bool is_same = now->site == earlier->site && now->value == earlier->value;
        uint64_t gained = now->count - (is_same ? earlier->count : 0);
        if (!is_same && earlier->site)
            tally_add(&series->values, earlier->site, earlier->value, -earlier->count);
        if (!tally_add(&series->values, now->site, now->value, gained))
            series->header.values_dropped += gained;
        *earlier = *now;
    }
}

static void harvest_head(const Member *member, const Source *source, size_t offset)
{
    SpoolHeader *header = &source->series->header;
    Lane *earlier = source->harvested, now = {0};

    SYSTEM(pread64, member->counts, &now, sizeof now, offset);
    if (now.resets != earlier->resets) {
        system_allocate(earlier, member->facts.table_size + member->facts.counters_size);
        series_clear(source->series);
    }
    header->values_dropped += now.values_dropped - earlier->values_dropped;
    header->bursts += now.bursts - earlier->bursts;
    memcpy(earlier, &now, sizeof now);
}

/* Reads the next stretch from *at up to `end` that has ever been touched, as most never is. Returns
 * its size, or 0. */
static size_t read_stretch(long file, size_t *at, size_t end, void *chunk)
{
    long data = SYSTEM(lseek, file, *at, SEEK_DATA);
    long hole = data < 0 || (size_t)data >= end ? -1 : SYSTEM(lseek, file, data, SEEK_HOLE);

    if (hole < 0)
        return 0;
    *at = (size_t)data;

    size_t size = ((size_t)hole < end ? (size_t)hole : end) - *at;
    size = size < CHUNK_BYTES ? size : CHUNK_BYTES;
    return SYSTEM(pread64, file, chunk, size, *at) == (long)size ? size : 0;
}

bool harvest_may_have_raced(const Member *member, size_t lane)
{
    const Lane *head = member->sources[lane].harvested;

    return !head->calm || head->crowded || (head->forked && lane_count(&member->facts) == 1);
}

void harvest_lane(const Member *member, size_t lane)
{
    const Source *source = &member->sources[lane];
    size_t start = lane_offset(&member->facts, lane), counters = start + member->facts.table_size;
    size_t end = counters + member->facts.counters_size, at, size;
    uint64_t chunk[CHUNK_BYTES / sizeof(uint64_t)], *earlier = (uint64_t *)source->harvested;

    harvest_head(member, source, start);
    source->series->racing |= harvest_may_have_raced(member, lane);
    for (at = start + sizeof(Lane); (size = read_stretch(member->counts, &at, counters, chunk));
         at += size)
        harvest_values(source->series, (SharedValue *)(earlier + (at - start) / sizeof *earlier),
                       (const SharedValue *)chunk, size / sizeof(SharedValue));
    for (at = counters; (size = read_stretch(member->counts, &at, end, chunk)); at += size)
        harvest_counters(source->series->counters + (at - counters) / sizeof *earlier,
                         earlier + (at - start) / sizeof *earlier, chunk, size / sizeof *chunk);
}
