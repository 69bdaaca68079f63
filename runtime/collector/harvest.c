/* Adding what a lane has gained since its last harvest to its series. Racing threads and GCC's
 * lists also lower counts; such a difference wraps around, and so is taken off the series again. */
#include "collector.h"

#include <unistd.h>

enum { CHUNK_BYTES = 4 * PAGE };

/* In these two, `earlier` is NULL for a lane's only harvest. Most short processes have just that
 * one, and the pages of a copy would be much of what they cost. */
static void harvest_counters(uint64_t *sums, uint64_t *earlier, const uint64_t *now, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!now[i])
            continue;
        sums[i] += now[i] - (earlier ? earlier[i] : 0);
        if (earlier)
            earlier[i] = now[i];
    }
}

static void harvest_values(Series *series, SharedValue *earlier, const SharedValue *now,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!now[i].site || !now[i].count)
            continue;

        SharedValue was = earlier ? earlier[i] : (SharedValue){0};
        bool is_same = now[i].site == was.site && now[i].value == was.value;
        uint64_t gained = now[i].count - (is_same ? was.count : 0);
        if (!is_same && was.site)
            tally_add(&series->values, was.site, was.value, -was.count);
        if (gained && !tally_add(&series->values, now[i].site, now[i].value, gained))
            series->header.values_dropped += gained;
        if (earlier)
            earlier[i] = now[i];
    }
}

static void harvest_head(const Member *member, const Source *source, size_t offset)
{
    SpoolHeader *header = &source->series->header;
    Lane *earlier = source->harvested, now = {0};

    SYSTEM(pread64, member->counts, &now, sizeof now, offset);
    if (now.resets != earlier->resets) {
        system_allocate(earlier, lane_size(&member->facts));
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

void harvest_lane(Member *member, size_t lane, bool is_last)
{
    Source *source = &member->sources[lane];
    size_t start = lane_offset(&member->facts, lane), counters = start + member->facts.table_size;
    size_t end = counters + member->facts.counters_size, at, size;
    uint64_t chunk[CHUNK_BYTES / sizeof(uint64_t)];
    char *copy = is_last && !source->was_harvested ? NULL : (char *)source->harvested;

    source->was_harvested = true;
    harvest_head(member, source, start);
    source->series->racing |= harvest_may_have_raced(member, lane);
    for (at = start + sizeof(Lane); (size = read_stretch(member->counts, &at, counters, chunk));
         at += size)
        harvest_values(source->series, copy ? (SharedValue *)(copy + at - start) : NULL,
                       (const SharedValue *)chunk, size / sizeof(SharedValue));
    for (at = counters; (size = read_stretch(member->counts, &at, end, chunk)); at += size)
        harvest_counters(source->series->counters + (at - counters) / sizeof *chunk,
                         copy ? (uint64_t *)(copy + at - start) : NULL, chunk,
                         size / sizeof *chunk);
}
