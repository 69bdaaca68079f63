/* Series, their periods, and when they get a file. */
#include "collector.h"

#include <time.h>

/* A period without counts gets a file if it lasts this long, as a sign of life. */
static const uint64_t least_empty_period = SECOND / 2;

static void account(const Collector *collector, Series *series)
{
    const Settings *settings = collector->settings;
    int64_t now = system_clock(CLOCK_MONOTONIC), sampled = bursts_time(collector, now);
    uint64_t more = (uint64_t)(sampled - series->sampled_before);
    SpoolHeader *header = &series->header;

    if (series->lanes) {
        header->elapsed_ns += (uint64_t)(now - series->accounted);
        if (header->kind != SPOOL_SAMPLED)
            header->sampled_ns = header->elapsed_ns;
        else if (settings->manual)
            header->sampled_ns += (uint64_t)((double)more * (double)header->rate / SPOOL_FULL_RATE);
        else
            header->sampled_ns += more;
    }
    series->accounted = now;
    series->sampled_before = sampled;
}

static void begin_period(const Collector *collector, Series *series)
{
    SpoolHeader *header = &series->header;

    header->period = collector->period;
    header->started_ns = (uint64_t)system_clock(CLOCK_REALTIME);
    header->elapsed_ns = header->sampled_ns = header->bursts = header->values_dropped = 0;
    header->flags = collector->settings->some_ignored ? SPOOL_BAD_SETTING : 0;
    series->last_burst = series->file_size = 0;
    series->raced = series->changed = false;
}

/* The images of one label make one run of a sampled tree, so they get one `process`. */
static Series *create_series(Collector *collector, Build *build, const char *label,
                             uint64_t process, uint64_t pid)
{
    const ImageFacts *facts = &build->facts;
    size_t head_size = round_up(sizeof(Series), PAGE);
    Series *series = system_allocate(NULL, head_size + facts->counters_size);
    bool sampled = facts->kind == SPOOL_SAMPLED;

    if (!series)
        return NULL;
    *series = (Series){
        collector->series,
        build,
        {.version = SPOOL_VERSION,
         .kind = facts->kind,
         .process = sampled ? bytes_digest(collector->id, label, text_length(label)) : process,
         .image = collector->serial++,
         .pid = pid,
         .rate = sampled ? collector->settings->rate : SPOOL_FULL_RATE,
         .burst_ns = (uint64_t)collector->settings->burst_ns,
         .description_shift = facts->description_shift,
         .build_size = facts->build_size},
        (uint64_t *)((char *)series + head_size),
        .may_be_empty = is_exact(collector, facts)};
    memcpy(series->header.magic, SPOOL_MAGIC, sizeof series->header.magic);
    memcpy(series->header.build, facts->build, sizeof facts->build);
    text_append(series->header.label, sizeof series->header.label, label);
    begin_period(collector, series);
    build->series_count++;
    return collector->series = series;
}

Series *series_attach(Collector *collector, Build *build, const char *label, uint64_t process,
                      uint64_t pid)
{
    Series *series = build->facts.kind == SPOOL_SAMPLED ? collector->series : NULL;

    while (series && !(series->build == build && text_is(series->header.label, label)))
        series = series->next;
    if (!series)
        series = create_series(collector, build, label, process, pid);
    if (series) {
        account(collector, series);
        series->lanes++;
    }
    return series;
}

void series_detach(Collector *collector, Series *series, bool raced)
{
    account(collector, series);
    series->lanes--;
    series->raced |= raced;
    series->racing = false;
}

void series_clear(Series *series)
{
    system_allocate(series->counters, series->build->facts.counters_size);
    tally_free(&series->values);
}

static void free_series(Series *series)
{
    Build *build = series->build;

    build->series_count--;
    tally_free(&series->values);
    SYSTEM(munmap, series, round_up(sizeof *series, PAGE) + build->facts.counters_size);
}

static bool write_file(Collector *collector, Series *series, Saving saving)
{
    SpoolHeader *header = &series->header;
    bool exact = is_exact(collector, &series->build->facts), seal = saving != SAVE_LIVE;
    bool needed = series->file_size || header->elapsed_ns >= least_empty_period ||
                  (series->may_be_empty && saving == SAVE_LAST);
    Buffer file = {0};

    if (!exact && !series->changed && (!needed || (series->file_size && !seal)))
        return true;
    header->flags &= ~(uint64_t)SPOOL_THREADED;
    header->flags |= exact && (series->racing || series->raced) ? SPOOL_THREADED : 0;

    bool wanted = file_encode(series, collector->builds, &file) || needed;
    bool ok = !wanted ||
              spool_write(collector, series, file.failed ? (Bytes){0} : buffer_bytes(&file), seal);
    series->changed &= !ok;
    series->may_be_empty &= !(wanted && ok && seal);
    buffer_free(&file);
    return ok;
}

/* Its members must have been harvested. */
static bool save(Collector *collector, Series *series, Saving saving)
{
    if (saving == SAVE_PERIOD && series->header.kind != SPOOL_SAMPLED &&
        !collector->settings->period_is_set)
        saving = SAVE_LIVE;
    account(collector, series);
    if (!write_file(collector, series, saving)) {
        series->header.flags |= saving == SAVE_LIVE ? 0 : SPOOL_PERIOD_MISSED;
        return false;
    }
    if (saving != SAVE_LIVE && series->lanes) {
        /* No two files may have one name. */
        collector->period += series->header.period == collector->period;
        series_clear(series);
        begin_period(collector, series);
    }
    series->is_finished = saving != SAVE_LIVE && !series->lanes;
    return true;
}

void series_seal_finished(Collector *collector)
{
    for (Series **place = &collector->series, *series; (series = *place);) {
        /* If this fails, the loss is marked. Kept, such series would pile up. */
        if (!series->is_finished && !series->lanes && series->header.kind != SPOOL_SAMPLED) {
            save(collector, series, SAVE_LAST);
            series->is_finished = true;
        }
        if (series->is_finished) {
            *place = series->next;
            free_series(series);
        } else {
            place = &series->next;
        }
    }
}

bool series_save_all(Collector *collector, Saving saving)
{
    bool ok = true;

    members_sweep(collector, true);
    for (Series *series = collector->series; series; series = series->next)
        series->racing = false;
    for (Member *member = collector->members; member; member = member->next)
        members_harvest(collector, member, false);
    for (Series *series = collector->series; series; series = series->next)
        ok &= save(collector, series, saving);
    series_seal_finished(collector);
    builds_forget_unused(collector);
    collector->has_news = !ok;
    return ok;
}
