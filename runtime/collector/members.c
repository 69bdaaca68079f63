/* Members, as they come and go. */
#include "collector.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { MOST_SIZE_BITS = 34, FEWEST_BEFORE_SWEEP = 16 };
/* For the next request, and for writing. */
enum { SPARE_FILES = 8 };

static bool is_in_pages(uint64_t size)
{
    return size % PAGE == 0 && !(size >> MOST_SIZE_BITS);
}

static bool make_sense(const ImageFacts *facts)
{
    return facts->kind >= SPOOL_SAMPLED && facts->kind <= SPOOL_GCC &&
           facts->build_size <= SPOOL_BUILD_BYTES && facts->table_size && facts->counters_size &&
           is_in_pages(facts->table_size) && is_in_pages(facts->counters_size) &&
           is_in_pages(facts->labels_size);
}

static bool is_sound_memory(long file, size_t size)
{
    long seals = SYSTEM(fcntl, file, F_GET_SEALS);
    struct stat status;

    return seals >= 0 && seals & F_SEAL_SHRINK && SYSTEM(fstat, file, &status) == 0 &&
           (size_t)status.st_size >= size;
}

static bool add_source(Collector *collector, Member *member, Build *build, const char *label,
                       uint64_t pid)
{
    Source *source = &member->sources[member->source_count];
    uint64_t process = member->facts.process + member->source_count;

    source->harvested = system_allocate(NULL, lane_size(&member->facts));
    source->series =
        source->harvested ? series_attach(collector, build, label, process, pid) : NULL;
    if (source->series) {
        source->series->may_be_empty &= !member->source_count;
        member->source_count++;
    } else if (source->harvested) {
        SYSTEM(munmap, source->harvested, lane_size(&member->facts));
    }
    return source->series;
}

static void free_member(Collector *collector, Member *member)
{
    for (size_t i = 0; i < member->source_count; i++) {
        series_detach(collector, member->sources[i].series, harvest_may_have_raced(member, i));
        SYSTEM(munmap, member->sources[i].harvested, lane_size(&member->facts));
    }
    if (member->first)
        SYSTEM(munmap, member->first, PAGE);
    if (member->labels)
        SYSTEM(munmap, member->labels, LABELS_PARTS * member->facts.labels_size);
    system_close(member->counts);
    SYSTEM(munmap, member, sizeof *member);
}

static bool map_member(Member *member, long labels)
{
    const ImageFacts *facts = &member->facts;
    size_t labels_size = LABELS_PARTS * facts->labels_size;

    /* Privately, since a shared mapping would keep it from ever seeming gone. */
    member->first =
        system_map(NULL, PAGE, PROT_READ, MAP_PRIVATE, member->counts, lane_offset(facts, 0));
    if (labels_size && is_sound_memory(labels, labels_size))
        member->labels =
            system_map(NULL, labels_size, PROT_READ | PROT_WRITE, MAP_SHARED, labels, 0);
    return member->first && (member->labels || !labels_size);
}

Answer members_admit(Collector *collector, const Request *request, long *files, long pid)
{
    const ImageFacts *facts = &request->facts;
    Answer answer = ANSWER_FAILED;
    size_t before = collector->member_count;
    bool lacks_files = (uint64_t)files[SENT_COUNTS] + SPARE_FILES > collector->most_files;

    if (lacks_files || before >= collector->sweep_at) {
        members_sweep(collector, true);
        collector->sweep_at = 2 * collector->member_count + FEWEST_BEFORE_SWEEP;
    }
    if ((lacks_files && collector->member_count == before) || !make_sense(facts) ||
        !is_sound_memory(files[SENT_COUNTS], lane_offset(facts, lane_count(facts))) ||
        (facts->kind != SPOOL_SAMPLED &&
         !(collector->spool.writable && budget_has_room(collector, facts->counters_size))))
        return ANSWER_FAILED;

    Build *build = builds_find(collector, request, files, &answer);
    Member *member = build ? system_allocate(NULL, sizeof *member) : NULL;
    if (!member)
        return build ? ANSWER_FAILED : answer;
    *member = (Member){collector->members, files[SENT_COUNTS], *facts,
                       .waits_at_exit = request->waits_at_exit};
    files[SENT_COUNTS] = -1;
    if (!map_member(member, files[SENT_LABELS]) ||
        !add_source(collector, member, build, request->label, (uint64_t)pid)) {
        free_member(collector, member);
        return ANSWER_FAILED;
    }
    bursts_set_labels(collector, member);
    collector->members = member;
    collector->member_count++;
    collector->sampled_count += facts->kind == SPOOL_SAMPLED;
    if (!collector->spool.lock)
        spool_lock(collector);
    return ANSWER_DONE;
}

static void notice_hits(Collector *collector, Member *member)
{
    Series *series = member->sources[0].series;
    uint64_t hits = member->first->hits;

    if (hits == member->hits)
        return;
    member->hits = hits;
    collector->bursts.last_hit = collector->bursts.start;
    series->changed = collector->has_news = true;
    series->header.bursts +=
        !collector->settings->manual && series->last_burst != collector->bursts.number;
    series->last_burst = collector->bursts.number;
}

void members_notice_hits(Collector *collector)
{
    for (Member *member = collector->members; member; member = member->next)
        notice_hits(collector, member);
}

void members_harvest(Collector *collector, Member *member, bool is_last)
{
    Series *first = member->sources[0].series;
    uint64_t forks = 0;

    if (lane_count(&member->facts) > 1)
        SYSTEM(pread64, member->counts, &forks, sizeof forks, 0);
    while (member->source_count <= forks && member->source_count < lane_count(&member->facts))
        if (!add_source(collector, member, first->build, first->header.label, first->header.pid)) {
            folder_mark_loss(collector->spool.folder, &member->facts, SPOOL_LOSS_START);
            break;
        }
    if (member->first->turned_away && !member->loss_is_marked)
        folder_mark_loss(collector->spool.folder, &member->facts, SPOOL_LOSS_START);
    member->loss_is_marked = member->first->turned_away;
    notice_hits(collector, member);
    /* Sampled code counts only after a check has hit. */
    for (size_t i = 0; i < member->source_count; i++)
        if (member->hits || is_exact(collector, &member->facts))
            harvest_lane(member, i, is_last);
}

/* Linux refuses this seal while anything could write through a mapping. */
static bool is_gone(const Member *member)
{
    return SYSTEM(fcntl, member->counts, F_ADD_SEALS, F_SEAL_WRITE) == 0;
}

void members_sweep(Collector *collector, bool all)
{
    for (Member **place = &collector->members, *member; (member = *place);) {
        if (!is_gone(member)) {
            if (!all)
                break;
            place = &member->next;
            continue;
        }
        members_harvest(collector, member, true);
        collector->sampled_count -= member->facts.kind == SPOOL_SAMPLED;
        *place = member->next;
        collector->member_count--;
        free_member(collector, member);
    }
    series_seal_finished(collector);
}
